-- The host gate: how many requests may start now, over all workers and all crawls of one host.
--
-- The hash has the host's pace (see pace.lua), and a field for each party: one worker on one
-- site. A party states how many requests it has open, rather than adding to a shared count,
-- so a replay changes nothing and a dead party's slots come free by themselves.
--
-- A busy party would retake every slot that it frees. So one that is turned away while it holds
-- less than an equal share joins a line, and free slots are kept for those ahead in that line.

--include site/pace

local LOOK_AGAIN = 500   -- ms after which a party asks again, in case a wake-up was lost
local PLACE_KEPT = 1000  -- ms for which its place in line is kept once it is due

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
  local fields = read_hash(key.gate)
  pace.read(fields.pace)
  fields.pace = nil
  gate.others, gate.since = {}, math.huge
  gate.limit, gate.open = request.limits.concurrency, request.open
  for name, text in pairs(fields) do
    if name == my_name then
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

local function free_slots()
  return math.min(gate.limit - gate.open, pace.allowance())
end

local function owed_to(party)
  return math.max(0, math.min(party.wants, gate.share - party.open))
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
  pace.book(started)

  local free, wait = free_slots(), LOOK_AGAIN
  if has_work and pace.opens_at() > now then
    wait = math.ceil(pace.opens_at() - now)
  elseif has_work and pace.interval() > 0 then
    wait = math.min(wait, math.ceil(pace.interval()))
  end

  local open = request.open + started
  local in_line = open < gate.share and (has_work or request.watch) and pace.is_site_due()
  local wants = in_line and request.want - started or 0
  local me = {
    open = open, open_until = now + request.lease_ms, limit = request.limits.concurrency,
    wants = wants, wants_until = now + wait + PLACE_KEPT,
    since = started == 0 and math.min(gate.since, now) or now, has_work = has_work and 1 or 0,
  }
  if open > 0 or wants > 0 then write_party(me) else call('HDEL', key.gate, my_name) end
  pace.write()
  keep_gate_until(math.max(me.open_until, me.wants_until, pace.opens_at()))

  for _, party in ipairs(gate.others) do
    if free > 0 and owed_to(party) > 0 and (has_work or party.site ~= request.site) then
      wake(request.channel .. party.worker, party.site)
      free = free - owed_to(party)
    end
  end
  return wait
end

-- Places in line that were kept for a site that has ended would leave the host idle.
function gate.dismiss_site()
  call('HDEL', key.gate, my_name)
  for _, party in ipairs(gate.others) do
    if party.site == request.site then
      call('HDEL', key.gate, party.site .. ' ' .. party.worker)
    else
      wake(request.channel .. party.worker, party.site)
    end
  end
end

function gate.renew()
  local text = call('HGET', key.gate, my_name)
  if not text then return end
  local me = parse_party(text)
  me.open_until = now + request.lease_ms
  write_party(me)
  keep_gate_until(me.open_until)
end
