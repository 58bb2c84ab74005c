-- The visited set. A URL's id is a 64-bit hash, and SADD's return value is the claim.
--
-- Redis packs a set of up to 512 integers into 8 bytes each, and spends 70 on each of a larger one.
-- So the ids are spread over small sets, whose number grows with them by linear hashing: whenever
-- there are too few, the next in turn is split in two. A small site has one.

local key = require('keys')
local site = require('site')

local seen = {}

-- On average. A set that is next to be split holds twice as many, which is still well below 512.
local IDS_PER_SET = 180

local function key_of(number)
  return number == 0 and key.seen or string.format('%s:%d', key.seen, number)
end
seen.key_of = key_of

-- The sets are numbered from 0 to site.splits. There were this many when the level began.
local level = 1
while 2 * level <= site.splits + 1 do level = 2 * level end

local function set_of(id)
  local number = math.abs(string.sub(id, -9)) % (2 * level)
  return number <= site.splits and number or number - level
end

local function split()
  local old = key_of(site.splits + 1 - level)
  site.splits = site.splits + 1
  local moving = {}
  for _, id in ipairs(call('SMEMBERS', old)) do
    if set_of(id) == site.splits then moving[#moving + 1] = id end
  end
  call_with_all('SADD', key_of(site.splits), moving)
  call_with_all('SREM', old, moving)
  if site.splits + 1 == 2 * level then level = 2 * level end
end

local is_verified = {}  -- by the number of a set

-- Marks the site as damaged if a set that these ids belong in has vanished: after a split, none is
-- anywhere near empty. `claim` does this too, but for many ids one command is cheaper.
function seen.verify(ids)
  if site.splits == 0 then return end
  local sets = {}
  for i = 1, math.min(#ids, BATCH) do
    local number = set_of(ids[i])
    if not is_verified[number] then is_verified[number], sets[#sets + 1] = true, key_of(number) end
  end
  if #sets > 0 and call('EXISTS', unpack(sets)) < #sets then site.state = 'damaged' end
end

-- Returns true for exactly one call with this id.
function seen.claim(id)
  local number = set_of(id)
  if not is_verified[number] then seen.verify({id}) end
  if call('SADD', key_of(number), id) == 0 then return false end
  site.claimed = site.claimed + 1
  if site.claimed > IDS_PER_SET * (site.splits + 1) then split() end
  return true
end

function seen.is_claimed(id)
  return call('SISMEMBER', key_of(set_of(id)), id) == 1
end

-- Undoes a claim. Returns whether there was one.
function seen.release(id)
  local removed = call('SREM', key_of(set_of(id)), id)
  site.claimed = site.claimed - removed
  return removed == 1
end

-- Counts a URL as skipped, once. `id` is its id for this reason, so its own stays free to claim.
function seen.skip(reason, id)
  local is_new = seen.claim(id)
  if is_new then site.tally('skipped:' .. reason, 1) end
  return is_new
end

function seen.unskip(reason, id)
  local was_skipped = seen.release(id)
  if was_skipped then site.tally('skipped:' .. reason, -1) end
  return was_skipped
end

return seen
