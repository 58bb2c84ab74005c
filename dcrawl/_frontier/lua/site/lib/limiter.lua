-- The host limiter: how many requests may start now, over all workers and all crawls of one host.
--
-- The hash has the host's pace (see pace.lua), and a field for each client: one worker on one
-- site. A client states how many requests it has open, rather than adding to a shared count,
-- so a replay changes nothing and a dead client's slots come free by themselves.
--
-- A busy client would retake every slot that it frees. So one that is turned away while it holds
-- less than an equal share joins a line, and free slots are kept for those ahead in that line.

local key = require('keys')
local pace = require('pace')

local limiter = {}

local POLL_INTERVAL = 500  -- ms after which a client asks again, in case a wake-up was lost
local PLACE_KEPT = 1000    -- ms for which its place in line is kept once it is due

local CLIENT_FIELDS = {
  'open', 'open_until',
  'limit',                 -- its crawl's concurrency; the lowest in use holds for the host
  'wants', 'wants_until',
  'since',                 -- when it joined the line
  'has_work',              -- 0 if it only waits to hear of new links
}

local my_name = request.site .. ' ' .. request.worker

-- Set by `read`: the other clients in the order of the line, and the figures of the whole host.
local others, in_line_since, limit, open, share
local kept_until = 0  -- the key does not expire before this

local function parse_client(text)
  local client, i = {}, 0
  for number in string.gmatch(text, '%d+') do
    i = i + 1
    client[CLIENT_FIELDS[i]] = tonumber(number)
  end
  if client.open_until <= now then client.open = 0 end
  if client.wants_until <= now then client.wants = 0 end
  return client
end

local function write_client(client)
  local numbers = {}
  for i, name in ipairs(CLIENT_FIELDS) do numbers[i] = client[name] end
  call('HSET', key.limiter, my_name, table.concat(numbers, ' '))
end

-- A client keeps the key until the end of the second in which its field runs out. So most exchanges
-- find that an earlier one has done enough.
local function end_of_second(time)
  return math.ceil(time / 1000) * 1000
end

local function keep_key_until(time)
  if time <= kept_until then return end
  local ms = end_of_second(time) - now
  if call('PTTL', key.limiter) < ms then call('PEXPIRE', key.limiter, ms) end
end

function limiter.read()
  local fields = read_hash(key.limiter)
  pace.read(fields.pace)
  fields.pace = nil
  others, in_line_since, limit, open = {}, math.huge, request.limits.concurrency, request.open
  for name, text in pairs(fields) do
    local client = parse_client(text)
    if name == my_name then
      if client.wants > 0 then in_line_since = client.since end
      kept_until = end_of_second(client.open_until)
    elseif client.open == 0 and client.wants == 0 then
      call('HDEL', key.limiter, name)
    else
      client.site, client.worker = string.match(name, '^(%S+) (.*)')
      local could_start = client.has_work == 1 or client.site == request.site
      if not could_start then client.wants = 0 end
      if could_start or client.open > 0 then
        others[#others + 1] = client
        open, limit = open + client.open, math.min(limit, client.limit)
      end
    end
  end
  share = math.max(1, math.floor(limit / (#others + 1)))
  table.sort(others, function(a, b) return a.since < b.since end)
end

local function free_slots()
  return math.min(limit - open, pace.allowance())
end

local function owed_to(client)
  return math.max(0, math.min(client.wants, share - client.open))
end

-- Returns how many requests this client may start. Permits pass the site's own clients in the line,
-- since those may have nothing to start until the task that needs the permits has finished.
function limiter.room()
  local free, passed = free_slots(), 0
  for _, client in ipairs(others) do
    local owed = client.since < in_line_since and owed_to(client) or 0
    free, passed = free - owed, passed + (client.site == request.site and owed or 0)
  end
  local permits = math.min(free + passed, request.permits or 0)
  return math.max(0, math.min(math.max(free, permits), request.want))
end

-- Books the requests that start, and wakes other clients if slots are left for them. Returns the
-- ms after which this client should ask again.
function limiter.book(started, has_work)
  open = open + started
  pace.book(started)

  local free, wait = free_slots(), POLL_INTERVAL
  if has_work and pace.opens_at() > now then
    wait = math.ceil(pace.opens_at() - now)
  elseif has_work and pace.interval() > 0 then
    wait = math.min(wait, math.ceil(pace.interval()))
  end

  local my_open = request.open + started
  local is_in_line = my_open < share and (has_work or request.watch) and pace.is_site_due()
  local me = {
    open = my_open, open_until = now + request.lease_ms, limit = request.limits.concurrency,
    wants = is_in_line and request.want - started or 0, wants_until = now + wait + PLACE_KEPT,
    since = started == 0 and math.min(in_line_since, now) or now, has_work = has_work and 1 or 0,
  }
  if me.open > 0 or me.wants > 0 then
    write_client(me)
  else
    call('HDEL', key.limiter, my_name)
    kept_until = 0  -- the key goes with its last field, and a new one has no expiry
  end
  pace.write()
  keep_key_until(math.max(me.open_until, me.wants_until, pace.opens_at()))

  for _, client in ipairs(others) do
    if free > 0 and owed_to(client) > 0 and (has_work or client.site ~= request.site) then
      wake(request.channel .. client.worker, client.site)
      free = free - owed_to(client)
    end
  end
  return wait
end

-- Removes the clients of a site that has ended, whose places in line would leave the host idle.
function limiter.remove_site()
  call('HDEL', key.limiter, my_name)
  for _, client in ipairs(others) do
    if client.site == request.site then
      call('HDEL', key.limiter, client.site .. ' ' .. client.worker)
    else
      wake(request.channel .. client.worker, client.site)
    end
  end
end

-- Keeps this client's open requests counted for another lease.
function limiter.renew()
  local text = call('HGET', key.limiter, my_name)
  if not text then return end
  local me = parse_client(text)
  me.open_until = now + request.lease_ms
  write_client(me)
  keep_key_until(me.open_until)
end

return limiter
