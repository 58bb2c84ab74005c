-- The requests that a spider's handlers yield. Each is claimed and queued like a link, by its key.
-- Its details wait in `follows`, go out with each lease, and are deleted when it has its record.
--
-- So a Follow takes over a plain link to the same URL, wherever that waits. If the link is in
-- flight, its response is dropped and it is requested again. Once it has a record, it is too late.

local index = require('index')
local key = require('keys')
local seen = require('seen')
local site = require('site')

local follows = {}

local function is_late(follow, source)
  local place = index.get(follow.key).place
  if follow.key == source.url or place == 'held_back' then return true end
  return not place and seen.is_claimed(follow.id)
end

local function count_late(follow)
  local may_lack_items = follow.result_id and not seen.is_claimed(follow.result_id)
  site.tally('follows:late', 1)
  site.late_follow = site.late_follow or follow.key
  if may_lack_items then site.tally('follows:unhandled', 1) end
end

local function store(follow)
  site.follows = site.follows + call('HSETNX', key.follows, follow.key, follow.details)
  if follow.changes_result and index.get(follow.key).place == 'leases' then
    index.update(follow.key, {needs_follow = true})
  end
end

-- Takes a FollowList (see commits.py). Returns its requests as links, for links.lua.
function follows.take(list, source)
  site.stray_follow = site.stray_follow or list.stray or false
  for reason, ids in pairs(list.skips or {}) do seen.skip(reason, ids) end

  local keys, packed = {}, {}
  for i, follow in ipairs(list.offered) do
    keys[i], packed[i] = follow.key, follow.id .. ' ' .. follow.key
  end
  index.load(keys)
  for _, follow in ipairs(list.offered) do
    local is_first = seen.claim(follow.first_id)
    if is_first and not is_late(follow, source) then
      store(follow)
    elseif is_first and follow.changes_result then
      count_late(follow)
    end
  end
  return table.concat(packed, ' ')
end

-- Whether this commit is of a page that was leased as a plain link, and has got a Follow since.
function follows.is_outdated(commit)
  return commit.action == 'finish_page' and not commit.followed
    and index.get(commit.source.url).needs_follow and string.find(commit.lease, '^%S+ page ')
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
