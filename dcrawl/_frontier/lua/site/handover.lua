-- Under on_page, each record becomes a job for the user's handler. One worker at a time is given
-- the next stretch of `records`, and says at its next exchange that it has enqueued the jobs. If it
-- stays silent, another gets the same stretch: so a record is handed over at least once.

--include site/content

local HANDED_AT_ONCE = 100

local function left_to_hand_over()
  return request.limits.dispatches_jobs and site.finished + site.struck - site.handed or 0
end

local function hand_over(reply)
  if request.handed and request.handed > site.handed then
    site.handed, site.handing_until = request.handed, 0
  end
  site.to_shed = request.sheds and not drain_towards(site.handed) and 1 or 0
  if request.can_hand_over and left_to_hand_over() > 0 and site.handing_until <= now then
    site.handing_until = now + request.lease_ms
    reply.handover = {site.handed, math.min(left_to_hand_over(), HANDED_AT_ONCE)}
  end
end
