-- The host gate: how many requests may start now, over all workers and all crawls of one host.
--
-- The hash has `next_at`, the earliest time for the next request, and a field for each party: one
-- worker on one site. A party states how many requests it has open, rather than adding to a shared
-- count, so a replay changes nothing and a dead party's slots come free by themselves.
--
-- A busy party would retake every slot that it frees. So one that is turned away while it holds
-- less than an equal share joins a line, and free slots are kept for those ahead in that line.

--include site/state

local LOOK_AGAIN = 500   -- ms after which a party asks again, in case a wake-up was lost
local PLACE_KEPT = 1000  -- ms for which its place in line is kept once it is due
local PACE_SLACK = 20    -- ms by which a request may be late without moving the next one

local PARTY = {
  'open', 'open_until',
  'limit',                 -- its crawl's concurrency; the lowest in use holds for the host
  'wants', 'wants_until',
  'since',                 -- when it joined the line
  'has_work',              -- 0 if it only waits to hear of new links
}

local gate = {}
local my_name = request.site .. ' ' .. request.worker

local function parse_party(text)
  local party, i = {}, 0
  for number in string.gmatch(text, '%d+') do
    i = i + 1
    party[PARTY[i]] = tonumber(number)
  end
  if party.open_until <= now then party.open = 0 end
  if party.wants_until <= now then party.wants = 0 end
  return party
end

local function write_party(party)
  local numbers = {}
  for i, name in ipairs(PARTY) do numbers[i] = party[name] end
  call('HSET', key.gate, my_name, table.concat(numbers, ' '))
end

local function keep_gate_until(time)
  if call('PTTL', key.gate) < time - now then call('PEXPIRE', key.gate, math.ceil(time - now)) end
end

function gate.read()
  gate.next_at, gate.others, gate.since = 0, {}, math.huge
  gate.limit, gate.open = request.limits.concurrency, request.open
  for name, text in pairs(read_hash(key.gate)) do
    if name == 'next_at' then
      gate.next_at = tonumber(text)
    elseif name == my_name then
      local me = parse_party(text)
      if me.wants > 0 then gate.since = me.since end
    else
      local party = parse_party(text)
      party.site, party.worker = string.match(name, '^(%S+) (.*)')
      if party.open == 0 and party.wants == 0 then
        call('HDEL', key.gate, name)
      elseif party.open > 0 or party.has_work == 1 or party.site == request.site then
        if party.has_work == 0 and party.site ~= request.site then party.wants = 0 end
        gate.others[#gate.others + 1] = party
        gate.open = gate.open + party.open
        gate.limit = math.min(gate.limit, party.limit)
      end
    end
  end
  gate.share = math.max(1, math.floor(gate.limit / (#gate.others + 1)))
  table.sort(gate.others, function(a, b) return a.since < b.since end)
end

local function interval()
  return math.max(request.limits.interval, site.crawl_delay)
end

local function free_slots()
  if gate.next_at > now then return 0 end
  local free = gate.limit - gate.open
  if interval() > 0 then
    if gate.next_at < now - PACE_SLACK then gate.next_at = now end
    free = math.min(free, math.floor((now - gate.next_at) / interval()) + 1)
  end
  return free
end

local function owed_to(party)
  return math.max(0, math.min(party.wants, gate.share - party.open))
end

function gate.hold_until(time)
  gate.next_at, gate.moved = math.max(gate.next_at, time), true
end

-- How many requests this party may start.
function gate.room()
  local free = free_slots()
  for _, party in ipairs(gate.others) do
    if party.since < gate.since then free = free - owed_to(party) end
  end
  return math.max(0, math.min(free, request.want))
end

-- Books the requests that start, and returns the ms after which this party should ask again.
function gate.pass(started, has_work)
  gate.open = gate.open + started
  if started > 0 and interval() > 0 then gate.hold_until(gate.next_at + started * interval()) end

  local free, wait = free_slots(), LOOK_AGAIN
  if has_work and gate.next_at > now then
    wait = math.ceil(gate.next_at - now)
  elseif has_work and interval() > 0 then
    wait = math.min(wait, math.ceil(interval()))
  end

  local open = request.open + started
  local in_line = open < gate.share and (has_work or request.watch)
  local wants = in_line and request.want - started or 0
  local me = {
    open = open, open_until = now + request.lease_ms, limit = request.limits.concurrency,
    wants = wants, wants_until = now + wait + PLACE_KEPT,
    since = started == 0 and math.min(gate.since, now) or now, has_work = has_work and 1 or 0,
  }
  if open > 0 or wants > 0 then write_party(me) else call('HDEL', key.gate, my_name) end
  if gate.moved then call('HSET', key.gate, 'next_at', string.format('%.3f', gate.next_at)) end
  keep_gate_until(math.max(me.open_until, me.wants_until, gate.next_at))

  for _, party in ipairs(gate.others) do
    if free > 0 and owed_to(party) > 0 and (has_work or party.site ~= request.site) then
      wake(request.channel .. party.worker, party.site)
      free = free - owed_to(party)
    end
  end
  return wait
end

function gate.renew()
  local text = call('HGET', key.gate, my_name)
  if not text then return end
  local me = parse_party(text)
  me.open_until = now + request.lease_ms
  write_party(me)
  keep_gate_until(me.open_until)
end
