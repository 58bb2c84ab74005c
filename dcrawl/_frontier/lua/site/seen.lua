-- The visited set. A URL's id is a 64-bit hash, and SADD's return value is the claim.
--
-- Redis packs a set of up to 512 integers into 8 bytes each, and spends 70 on each of a larger one.
-- So the ids are spread over small sets, whose number grows with them by linear hashing: whenever
-- there are too few, the next in turn is split in two. A small site has one.

--include site/state

-- On average. A set that is next to be split holds twice as many, which is still well below 512.
local IDS_PER_SET = 180

local function seen_key(number)
  return number == 0 and key.seen or string.format('%s:%d', key.seen, number)
end

-- The sets are numbered from 0 to site.splits. There were this many when the level began.
local level = 1
while 2 * level <= site.splits + 1 do level = 2 * level end

local function set_of(id)
  local number = math.abs(string.sub(id, -9)) % (2 * level)
  return number <= site.splits and number or number - level
end

local function split()
  local old = seen_key(site.splits + 1 - level)
  site.splits = site.splits + 1
  local moving = {}
  for _, id in ipairs(call('SMEMBERS', old)) do
    if set_of(id) == site.splits then moving[#moving + 1] = id end
  end
  call_with_all('SADD', seen_key(site.splits), moving)
  call_with_all('SREM', old, moving)
  if site.splits + 1 == 2 * level then level = 2 * level end
end

local function is_claimed(id)
  return call('SISMEMBER', seen_key(set_of(id)), id) == 1
end

local function unclaim(id)
  site.claimed = site.claimed - call('SREM', seen_key(set_of(id)), id)
end

-- True for exactly one call with this id.
local function claim(id)
  local set = seen_key(set_of(id))
  if call('SADD', set, id) == 0 then return false end
  -- After a split no set is anywhere near empty, so this one had vanished.
  if site.splits > 0 and call('SCARD', set) == 1 then site.state = 'damaged' end
  site.claimed = site.claimed + 1
  if site.claimed > IDS_PER_SET * (site.splits + 1) then split() end
  return true
end
