-- Under on_page, each record becomes a job for the user's handler. One worker at a time is given
-- the next range of `records`, and says at its next exchange that it has enqueued the jobs. If it
-- stays silent, another gets the same range: so each record gets a job at least once.

local content = require('content')
local site = require('site')

local jobs = {}

local RECORDS_AT_ONCE = 100

-- Returns how many records have no job yet.
function jobs.left()
  return request.limits.dispatches_jobs and site.record_count() - site.dispatched or 0
end

function jobs.dispatch(reply)
  site.flush()
  if request.dispatched and request.dispatched > site.dispatched then
    site.dispatched, site.dispatching_until = request.dispatched, 0
  end
  local is_drained = not request.drains_dispatched or content.drain_towards(site.dispatched)
  site.to_drain = is_drained and 0 or 1
  if request.can_dispatch and jobs.left() > 0 and site.dispatching_until <= now then
    site.dispatching_until = now + request.lease_ms
    reply.to_dispatch = {site.dispatched, math.min(jobs.left(), RECORDS_AT_ONCE)}
  end
end

return jobs
