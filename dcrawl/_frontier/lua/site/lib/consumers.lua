-- Who has yet to read a site's records: the crawl's consumers, and the jobs for its handler.
--
-- A consumer's bookmark is a field of the site's hash, which begins with its position. So if Redis
-- loses writes, the bookmark goes back together with the records.

local key = require('keys')
local site = require('site')

local consumers = {}

function consumers.bookmark_of(name)
  return call('HGET', key.site, 'consumer:' .. name) or ''
end

function consumers.position_of(name)
  return tonumber(string.match(consumers.bookmark_of(name), '^%d+') or 0)
end

function consumers.move(name, bookmark)
  call('HSET', key.site, 'consumer:' .. name, bookmark)
end

-- Returns the position of the first record that must stay, or nil if there is nobody to read any.
function consumers.first_needed()
  local first = request.limits.dispatches_jobs and site.dispatched or nil
  for _, name in ipairs(request.limits.consumers or {}) do
    first = math.min(first or math.huge, consumers.position_of(name))
  end
  return first
end

return consumers
