-- Some sites redirect a visitor to a page that sets a cookie, and from there back. The first URL
-- then needs a second request, and must still have one record. So a redirect's record is held back
-- until its chain ends. Meanwhile it counts as queued, and its target is fetched next.
--
-- `held_back` maps the target to a line of JSON and the record. In the JSON, `again` is the task
-- for a second request, and `cookies` a hash of those that the first one sent. `chain_cookies`
-- are those set on the way. The target gets them, and the whole site only if the chain comes back.

local cookies = require('cookies')
local key = require('keys')
local records = require('records')
local site = require('site')
local tasks = require('tasks')

local redirects = {}

function redirects.hold_back(task, commit, record)
  local described = cjson.encode({
    url = commit.source.url, id = commit.source.id,
    again = commit.redirect.next_try, cookies = commit.redirect.cookies_sent,
    fetched = commit.fetched, tallies = commit.tallies, retry_task = commit.retry_task,
    content_size = commit.content_size, items = commit.items,
    chain_cookies = commit.redirect.cookies,
  })
  if commit.redirect.cookies then site.has_chain_cookies = 1 end
  tasks.move(task, 'leases', 'held_back', commit.redirect.target, described .. '\n' .. record)
end

-- Returns the redirects that led to this URL, from the first to the last.
local function chain_to(url)
  local chain = {}
  while #chain < site.held_back do
    local entry = call('HGET', key.held_back, url)
    if not entry then break end
    local line_end = string.find(entry, '\n', 1, true)
    local held = cjson.decode(string.sub(entry, 1, line_end - 1))
    held.target, held.record = url, string.sub(entry, line_end + 1)
    table.insert(chain, 1, held)
    url = held.url
  end
  return chain
end

-- Stores the records of the redirects that led to this URL. `last` is given if the URL redirects
-- too, to one that was claimed before. If that is in the chain and would now get other cookies, it
-- is requested again instead.
function redirects.end_chain(url, last)
  for _, held in ipairs(chain_to(url)) do
    call('HDEL', key.held_back, held.target)
    if last and last.target == held.url and held.again and last.cookies_now ~= held.cookies then
      if last.cookies then cookies.change(last.cookies) end
      tasks.move(held.again, 'held_back', 'queue', 'front')
      -- Its edges are a redirect's, which add no depth. Those of the page to come will.
      if call('HEXISTS', key.edges, held.id) == 1 then call('HSET', key.edges, held.id, '') end
    else
      local commit = {
        source = {id = held.id, url = held.url},
        fetched = held.fetched, tallies = held.tallies, retry_task = held.retry_task,
        content_size = held.content_size, items = held.items,
      }
      records.store(tasks.PAGE, 'held_back', commit, held.record, '')
    end
  end
end

function redirects.end_all_chains()
  for _, target in ipairs(call('HKEYS', key.held_back)) do redirects.end_chain(target) end
end

return redirects
