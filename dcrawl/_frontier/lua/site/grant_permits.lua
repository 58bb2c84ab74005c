-- Gives permits at the limiter of a host that a rendered page loads from, and that is not its site.
--
-- In:   a PermitRequest (see other_host.py).
-- Out:  how many requests may start, and the ms after which to ask again.
-- Guarantee: safe to repeat. It writes only to the limiter, which expires by itself.

local limiter = require('limiter')
local pace = require('pace')
local site = require('site')  -- there is no such site, so it is blank, and is never saved

local SLOT_POLL_INTERVAL = 50  -- ms; wake-ups reach only the clients that are sites

site.crawl_delay = request.crawl_delay
limiter.read()
if request.retry_after > 0 then pace.hold(now + request.retry_after) end
if request.has_longer_delay then pace.restart() end
if request.is_throttled then pace.slow_down() end
for _ = 1, request.good_answers do pace.speed_up() end

local granted = limiter.room()
local wait = limiter.book(granted, granted < request.want)
if pace.opens_at() <= now then wait = SLOT_POLL_INTERVAL end
return cjson.encode({granted, wait})
