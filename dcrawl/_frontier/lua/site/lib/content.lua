-- The large part of each record. `contents` runs beside `records`, entry for entry, except that
-- its front may have been drained: deleted from Redis once a reader had saved it.

local key = require('keys')
local site = require('site')

local content = {}

local DRAINED_AT_ONCE = 50

function content.store(packed)
  site.append(key.contents, packed)
  site.content_added = site.content_added + #packed
end

function content.is_full()
  return site.content_added - site.content_drained >= (request.limits.content_limit or math.huge)
end

-- Drains a batch of what lies before that position. Returns whether all of it is gone. Content
-- that `goes_with_record` is not counted as drained, since no record is left that lacks it.
function content.drain_towards(position, goes_with_record)
  local count = math.min(position - site.drained, DRAINED_AT_ONCE)
  if count <= 0 then return true end
  for _, packed in ipairs(call('LPOP', key.contents, count) or {}) do
    site.content_drained = site.content_drained + #packed
    if packed ~= '' and not goes_with_record then site.tally('content:drained', 1) end
  end
  site.drained = site.drained + count
  return site.drained == position
end

return content
