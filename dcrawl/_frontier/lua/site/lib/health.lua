-- A circuit breaker for the site. A worker reports that each request went 'fine', or met:
--
--     throttle   429: the site is up, and wants fewer requests
--     busy       503
--     error      another transient 5xx
--     silence    no answer
--
-- After a run of such failures the site is failing. It is then asked slowly, and for URLs picked at
-- random: so a short outage uses up few tries, and a bad stretch of the queue is not taken for a
-- dead site. If nothing is answered for long enough the circuit opens, and the remaining URLs are
-- recorded as failed without a request.

local pace = require('pace')
local site = require('site')

local health = {}

local FAILURES_UNTIL_FAILING = 16
local LONG_QUEUE = 64  -- with fewer URLs left, a 5xx other than 503 is only retried

-- Either of these opens the circuit. The second is for a site that keeps asking for time.
local LONG_RUN = {failures = 24, ms = 30000}
local LONG_TIME = {failures = 8, ms = 600000}

function health.is_failing()
  return site.failures >= FAILURES_UNTIL_FAILING
end

function health.is_circuit_open()
  return site.circuit_open > 0
end

function health.reset()
  site.failures, site.circuit_open = 0, 0
end

-- Retries gather at the end of a crawl, where a few bad URLs would look like an outage.
local function counts_as_failure(report)
  local kind = report.health
  if health.is_failing() or kind == 'throttle' or kind == 'busy' then return true end
  return not report.is_retry and (kind == 'silence' or site.queued >= LONG_QUEUE)
end

local function has_lasted(limit)
  return site.failures >= limit.failures and now - site.failing_since >= limit.ms
end

-- Takes in a HostReport (see messages.py).
function health.note(report)
  local kind = report.health
  if kind == 'fine' then
    pace.speed_up(health.is_failing())
    site.failures = 0
  elseif kind and counts_as_failure(report) then
    if site.failures == 0 then site.failing_since = now end
    site.failures = site.failures + 1
    if health.is_failing() or kind == 'throttle' or (kind == 'busy' and not report.is_retry) then
      pace.slow_down()
    end
    if has_lasted(LONG_TIME) or (has_lasted(LONG_RUN) and kind ~= 'throttle') then
      site.circuit_open = 1
    end
  end
end

return health
