-- The requests that a spider's handlers yield. Each is claimed and queued like a link, by its key.
-- The rest of it waits in `follows`, goes out with each lease, and is deleted with the record.

local key = require('keys')
local seen = require('seen')
local site = require('site')

local follows = {}

-- Stores a commit's OfferedFollows (see messages.py). Returns them as links, for links.lua.
function follows.take(offered)
  local packed = {}
  for i, follow in ipairs(offered) do
    if seen.claim(follow.first_id) then
      site.follows = site.follows + call('HSETNX', key.follows, follow.key, follow.details)
    end
    packed[i] = follow.id .. ' ' .. follow.key
  end
  return table.concat(packed, ' ')
end

-- Returns the details for each of these leases, or '' where it is for no Follow.
function follows.of_leases(leases)
  local keys = {}
  for i, lease in ipairs(leases) do keys[i] = string.match(lease, '^%S+ page (%S+)') or '' end
  local details = read_fields(key.follows, keys)
  for i = 1, #keys do details[i] = details[i] or '' end
  return details
end

function follows.forget(url)
  site.follows = site.follows - call('HDEL', key.follows, url)
end

return follows
