-- drain: a reader has the records before a position safe, so Redis may let their content go.
--
-- In:   that position; ARGV[2] is the record before it, as it was read. With no position,
--       the reader is the user's handler.
-- Out:  the site's Backlog, and whether to call again.
-- Guarantee: if Redis has gone back in time since the reader read, nothing is drained. Nor is what
-- the user's handler has yet to get. Safe to repeat.

--include site/content

local is_done = true
local is_as_read = request.position and call('LINDEX', key.records, request.position - 1) == ARGV[2]
if is_as_read or (site.state and not request.position) then
  local handed = request.limits.dispatches_jobs and site.handed or request.position or 0
  is_done = drain_towards(math.min(request.position or handed, handed))
  save()
end
return cjson.encode({{site.content_added, site.content_drained}, is_done})
