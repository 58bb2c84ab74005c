-- Whether the site is answering.
--
-- After a run of troubles the site is failing. It is then asked slowly, and for fresh URLs from the
-- far end of the queue: so a short outage uses up no URL's tries, and a bad stretch of the queue is
-- not taken for a dead site. If nothing is answered for long enough, the site is given up.

--include site/pace

local TROUBLES_UNTIL_FAILING, TROUBLES_UNTIL_GIVEN_UP = 16, 24
local LEAST_TIME_FAILING = 30000

local function mind_health(result)
  if result.hold then pace.hold(now + result.hold) end
  if result.unrequested then pace.refund(result.lease) end
  if not result.health then return end

  local was_failing = site.failing_since > 0
  if result.health == 'fine' then
    pace.ease(was_failing)
    site.troubles, site.failing_since = 0, 0
    return
  end

  -- Retries gather at the end of a crawl, where a few bad URLs would look like an outage.
  if result.is_news or was_failing or result.health == 'pushback' then
    site.troubles = site.troubles + 1
  end
  if not was_failing and site.troubles >= TROUBLES_UNTIL_FAILING then site.failing_since = now end
  if site.failing_since > 0 or (result.is_news and result.health == 'pushback') then
    pace.slow_down()
  end
  if was_failing and site.troubles >= TROUBLES_UNTIL_GIVEN_UP
    and now - site.failing_since >= LEAST_TIME_FAILING then
    site.given_up = 1
  end
end
