-- Deletes the records before a position, which their only reader has saved.
--
-- In:   that position; ARGV[2] is the record before it, as it was read.
-- Out:  how many of the site's records are forgotten, in all.
-- Guarantee: if Redis has lost writes since the reader read, nothing is deleted. Nor is a record
-- that still needs a job. Safe to repeat.

local records = require('records')
local site = require('site')

if site.state and records.is_as_read(request.position, ARGV[2]) then
  local dispatched = request.limits.dispatches_jobs and site.dispatched or request.position
  records.forget_before(math.min(request.position, dispatched))
  site.save()
end
return site.forgotten
