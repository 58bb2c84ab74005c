-- The large part of each record. `contents` runs beside `records`, entry for entry, except that
-- its front may have been drained: taken out of Redis once somebody had it safe.

--include site/state

local DRAINED_AT_ONCE = 50

local function store_content(content)
  push(key.contents, content)
  site.content_added = site.content_added + #content
end

local function is_full_of_content()
  return site.content_added - site.content_drained >= (request.limits.content_limit or math.huge)
end

-- Drains a part of what lies before that position. Returns whether it got there.
local function drain_towards(position)
  local count = math.min(position - site.drained, DRAINED_AT_ONCE)
  if count <= 0 then return true end
  for _, content in ipairs(call('LPOP', key.contents, count) or {}) do
    site.content_drained = site.content_drained + #content
    if content ~= '' then tally('content:drained', 1) end
  end
  site.drained = site.drained + count
  return site.drained == position
end
