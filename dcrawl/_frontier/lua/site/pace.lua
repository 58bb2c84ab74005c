-- When the next request may start.
--
-- Three things space a site's requests out, and the slowest wins: its rate, its Crawl-delay,
-- and the host's brake, which doubles when the host pushes back and eases with every good answer.
--
-- The gate's field 'pace' has the host's last start, and the interval that went with it. Another
-- crawl waits for the shorter of that interval and its own: so the host sees no more than the
-- faster crawl allows, and a very slow crawl holds up no other.

--include site/state

local SLACK = 20  -- ms by which a request may be late without moving the next one
local FIRST_BRAKE, HARDEST_BRAKE, EASING, NO_BRAKE = 200, 3000, 0.9, 5

local pace = {}

function pace.read(text)
  local fields = string.gmatch(text or '0 0 0 0 0 -', '%S+')
  for _, name in ipairs({'last_start', 'last_interval', 'held_until', 'brake', 'braked_at'}) do
    pace[name] = tonumber(fields())
  end
  pace.token = fields()  -- of the exchange that made the last start
end

function pace.write()
  if not pace.changed then return end
  call('HSET', key.gate, 'pace', string.format('%.3f %.3f %.0f %.1f %.0f %s', pace.last_start,
    pace.last_interval, pace.held_until, pace.brake, pace.braked_at, pace.token))
end

function pace.interval()
  return math.max(request.limits.interval, site.crawl_delay, pace.brake)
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

-- How many requests may start now.
function pace.allowance()
  if pace.opens_at() > now then return 0 end
  if pace.interval() == 0 then return math.huge end
  return math.floor((now - first_start()) / pace.interval()) + 1
end

local function started_at(time, token)
  pace.last_start, pace.last_interval = time, pace.interval()
  pace.token, pace.changed = token, true
  site.last_start, site.last_interval = time, pace.interval()
end

function pace.book(started)
  if started == 0 or pace.interval() == 0 then return end
  started_at(first_start() + (started - 1) * pace.interval(), started == 1 and request.token or '-')
end

-- A task that needed no request gives its turn back, unless another has had one since.
function pace.refund(lease)
  if string.match(lease, '^%S+') == pace.token then started_at(now - pace.interval(), '-') end
end

-- For when the interval has just grown.
function pace.start_afresh()
  started_at(now, '-')
end

function pace.hold(time)
  pace.held_until, pace.changed = math.max(pace.held_until, time), true
end

function pace.slow_down()
  -- Requests that were open together fail together, and that is one piece of news.
  if now - pace.braked_at < pace.brake then return end
  pace.brake = math.max(FIRST_BRAKE, math.min(2 * pace.interval(), HARDEST_BRAKE))
  pace.braked_at = now
  pace.start_afresh()
end

function pace.ease(after_outage)
  if pace.brake == 0 then return end
  -- A hard brake lets few answers through, so each must count for more.
  pace.brake = pace.brake * math.min(EASING, 1.25 - pace.brake / HARDEST_BRAKE)
  if after_outage then pace.brake = math.min(pace.brake, FIRST_BRAKE) end
  if pace.brake < NO_BRAKE then pace.brake = 0 end
  pace.changed = true
end
