-- When the next request may start.
--
-- Three things space a site's requests out, and the slowest wins: its rate, its Crawl-delay, and
-- the host's back-off, which doubles when the host pushes back and shrinks with every good answer.
--
-- The limiter's field 'pace' has the host's last start, and the interval that went with it. Another
-- crawl waits for the shorter of that interval and its own: so the host sees no more than the
-- faster crawl allows, and a very slow crawl holds up no other.

local key = require('keys')
local site = require('site')

local pace = {}

local SLACK = 20  -- ms by which a request may be late without moving the next one
local FIRST_BACKOFF, LONGEST_BACKOFF, SHORTEST_BACKOFF = 200, 3000, 5  -- ms
local EASING = 0.9

function pace.read(text)
  local fields = string.gmatch(text or '0 0 0 0 0 -', '%S+')
  for _, name in ipairs({'last_start', 'last_interval', 'held_until', 'backoff', 'slowed_at'}) do
    pace[name] = tonumber(fields())
  end
  pace.token = fields()  -- of the exchange that made the last start
end

function pace.write()
  if not pace.changed then return end
  call('HSET', key.limiter, 'pace', string.format('%.3f %.3f %.0f %.1f %.0f %s', pace.last_start,
    pace.last_interval, pace.held_until, pace.backoff, pace.slowed_at, pace.token))
end

function pace.interval()
  return math.max(request.limits.interval, site.crawl_delay, pace.backoff)
end

-- An interval that has since become shorter, as when the user raises the rate, holds at once.
local function start_after(earlier)
  return earlier.last_start + math.min(earlier.last_interval, pace.interval())
end

function pace.is_site_due()
  return start_after(site) <= now
end

local function next_start()
  return math.max(start_after(site), start_after(pace))
end

function pace.opens_at()
  return math.max(next_start(), pace.held_until)
end

local function first_start()
  return next_start() < now - SLACK and now or next_start()
end

-- Returns how many requests may start now.
function pace.allowance()
  if pace.opens_at() > now then return 0 end
  if pace.interval() == 0 then return math.huge end
  return math.floor((now - first_start()) / pace.interval()) + 1
end

local function set_last_start(time, token)
  pace.last_start, pace.last_interval = time, pace.interval()
  pace.token, pace.changed = token, true
  site.last_start, site.last_interval = time, pace.interval()
end

-- Notes that so many requests start now.
function pace.book(started)
  if started == 0 or pace.interval() == 0 then return end
  local time = first_start() + (started - 1) * pace.interval()
  set_last_start(time, started == 1 and request.token or '-')
end

-- Gives back the turn of a task that needed no request, unless another has had a turn since.
function pace.refund(lease)
  if string.match(lease, '^%S+') == pace.token then set_last_start(now - pace.interval(), '-') end
end

-- Makes the next request wait a whole interval from now, as it must when that has just grown.
function pace.restart()
  set_last_start(now, '-')
end

-- Lets no request start before this time, as a Retry-After asks.
function pace.hold(time)
  pace.held_until, pace.changed = math.max(pace.held_until, time), true
end

function pace.slow_down()
  -- Requests that were open together fail together, and should double the back-off only once.
  if now - pace.slowed_at < pace.backoff then return end
  pace.backoff = math.max(FIRST_BACKOFF, math.min(2 * pace.interval(), LONGEST_BACKOFF))
  pace.slowed_at = now
  pace.restart()
end

function pace.speed_up(after_outage)
  if pace.backoff == 0 then return end
  -- A long back-off lets few answers through, so each must count for more.
  pace.backoff = pace.backoff * math.min(EASING, 1.25 - pace.backoff / LONGEST_BACKOFF)
  if after_outage then pace.backoff = math.min(pace.backoff, FIRST_BACKOFF) end
  if pace.backoff < SHORTEST_BACKOFF then pace.backoff = 0 end
  pace.changed = true
end

return pace
