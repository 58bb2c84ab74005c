-- Deletes the content of the records before a position, which a reader has saved.
--
-- In:   that position; ARGV[2] is the record before it, as it was read. With no position, it is
--       the content of all records that have their job for the user's handler.
-- Out:  the site's Backlog, and whether the draining is finished.
-- Guarantee: if Redis has lost writes since the reader read, nothing is drained. Nor is content
-- that still needs a job. Safe to repeat.

local content = require('content')
local records = require('records')
local site = require('site')

local is_done = true
local is_as_read = request.position and records.is_as_read(request.position, ARGV[2])
if is_as_read or (site.state and not request.position) then
  local dispatched = request.limits.dispatches_jobs and site.dispatched or request.position or 0
  is_done = content.drain_towards(math.min(request.position or dispatched, dispatched))
  site.save()
end
return cjson.encode({{site.content_added, site.content_drained}, is_done})
