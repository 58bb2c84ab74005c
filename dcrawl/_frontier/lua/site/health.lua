-- Whether the site is answering. A worker says of each request whether it went 'fine', or met:
--
--     throttle   429: the site lives, and wants less
--     busy       503
--     error      another 5xx that may pass
--     silence    no answer
--
-- After a run of troubles the site is failing. It is then asked slowly, and for URLs picked at
-- random: so a short outage uses up few tries, and a bad stretch of the queue is not taken for a
-- dead site. If nothing is answered for long enough, the site is given up.

--include site/pace

local TROUBLES_UNTIL_FAILING = 16
local QUEUE_WORTH_SPARING = 64  -- with fewer left, errors that come at once simply run their course

-- Either of these gives a site up. The second is for one that keeps asking for time.
local LONG_RUN = {troubles = 24, ms = 30000}
local LONG_TIME = {troubles = 8, ms = 600000}

local function is_failing()
  return site.troubles >= TROUBLES_UNTIL_FAILING
end

-- Retries gather at the end of a crawl, where a few bad URLs would look like an outage.
local function counts_as_trouble(result)
  if is_failing() or result.health == 'throttle' or result.health == 'busy' then return true end
  return result.is_first_try and (result.health == 'silence' or site.queued >= QUEUE_WORTH_SPARING)
end

local function has_lasted(limit)
  return site.troubles >= limit.troubles and now - site.troubled_since >= limit.ms
end

local function mind_health(result)
  if result.hold then pace.hold(now + result.hold) end
  if result.unrequested then pace.refund(result.lease) end

  if result.health == 'fine' then
    pace.ease(is_failing())
    site.troubles = 0
  elseif result.health and counts_as_trouble(result) then
    if site.troubles == 0 then site.troubled_since = now end
    site.troubles = site.troubles + 1
    local is_throttle = result.health == 'throttle'
    if is_failing() or is_throttle or (result.health == 'busy' and result.is_first_try) then
      pace.slow_down()
    end
    if has_lasted(LONG_TIME) or (has_lasted(LONG_RUN) and not is_throttle) then
      site.given_up = 1
    end
  end
end
