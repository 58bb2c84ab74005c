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
--
-- A site that has served a page is waited for until --patience runs out. When a worker's probe (see
-- outages.py) finds it 'away', it gets one task now and then, until a request finds it 'back'.
-- A probe that finds it 'up' counts as a good answer only once few URLs are left. Before that, the
-- risk is too great that it came from a cache, and that a long queue would use up its tries.
-- A site is also 'away' while every proxy fails, and `proxy_failure` then says how.

local pace = require('pace')
local site = require('site')

local health = {}

local FAILURES_UNTIL_FAILING = 16
local LONG_QUEUE = 64  -- with fewer URLs left, a 5xx other than 503 is only retried

-- Either of these opens the circuit. The second is for a site that keeps asking for time.
local LONG_RUN = {failures = 24, ms = 30000}
local LONG_TIME = {failures = 8, ms = 600000}

-- A site that is away is asked again after a quarter of its time away so far, within these ms.
local SHORTEST_PAUSE, LONGEST_PAUSE = 1000, 15000

function health.is_away()
  return site.away_since > 0 and site.circuit_open == 0
end

function health.is_failing()
  return site.failures >= FAILURES_UNTIL_FAILING
end

function health.is_circuit_open()
  return site.circuit_open > 0
end

function health.reset()
  site.failures, site.away_since, site.circuit_open, site.proxy_failure = 0, 0, 0, false
end

-- Retries gather at the end of a crawl, where a few bad URLs would look like an outage.
local function counts_as_failure(report)
  local kind = report.health
  if health.is_failing() or kind == 'throttle' or kind == 'busy' then return true end
  return not report.is_retry and (kind == 'silence' or site.queued >= LONG_QUEUE)
end

local function has_failed_for_too_long(is_throttling)
  local lasted, patience = now - site.failing_since, site.good_url and request.limits.patience
  if site.failures >= LONG_TIME.failures and lasted >= math.max(LONG_TIME.ms, patience or 0) then
    return true
  end
  return not is_throttling and site.failures >= LONG_RUN.failures
    and lasted >= (patience or LONG_RUN.ms)
end

-- Sets the time at which a site that is away gets its next task.
function health.pause()
  local pause = math.max(SHORTEST_PAUSE, math.min((now - site.away_since) / 4, LONGEST_PAUSE))
  site.ask_at = math.floor(math.min(now + pause, site.away_since + (request.limits.patience or 0)))
end

-- Takes in a HostReport (see commits.py).
function health.note(report)
  local kind = report.health
  if kind == 'up' then kind = site.queued < LONG_QUEUE and not health.is_away() and 'fine' end
  if kind and not health.is_circuit_open() then
    site.proxy_failure = kind == 'away' and report.proxy_failure or false
  end
  if kind == 'fine' or kind == 'back' then
    pace.speed_up(health.is_failing() or health.is_away())
    site.failures, site.away_since = 0, 0
  elseif kind == 'away' then
    if site.away_since == 0 then site.away_since = now end
    if now - site.away_since >= request.limits.patience then site.circuit_open = 1 end
    health.pause()
  elseif kind and counts_as_failure(report) then
    if site.failures == 0 then site.failing_since = now end
    site.failures = site.failures + 1
    if health.is_failing() or kind == 'throttle' or (kind == 'busy' and not report.is_retry) then
      pace.slow_down()
    end
    if has_failed_for_too_long(kind == 'throttle') then site.circuit_open = 1 end
  end
end

return health
