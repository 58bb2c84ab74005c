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
local SKIPS_AT_ONCE = 100  -- few enough that no set passes 512 before its split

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

local function count_claims(count)
  site.claimed = site.claimed + count
  while site.claimed > IDS_PER_SET * (site.splits + 1) do split() end
end

local verified_keys = {}  -- by the number of their set

-- Marks the site as damaged if a set that these ids belong in has vanished: after a split, none is
-- anywhere near empty. `claim` does this too, but for many ids one command is cheaper.
function seen.verify(ids)
  if site.splits == 0 then return end
  local sets = {}
  for i = 1, math.min(#ids, BATCH) do
    local number = set_of(ids[i])
    if not verified_keys[number] then
      verified_keys[number] = key_of(number)
      sets[#sets + 1] = verified_keys[number]
    end
  end
  if #sets > 0 and call('EXISTS', unpack(sets)) < #sets then site.state = 'damaged' end
end

local function verified_key_for(id)
  if site.splits == 0 then return key.seen end
  local number = set_of(id)
  if not verified_keys[number] then seen.verify({id}) end
  return verified_keys[number]
end

-- Returns true for exactly one call with this id.
function seen.claim(id)
  if call('SADD', verified_key_for(id), id) == 0 then return false end
  count_claims(1)
  return true
end

-- Claims some of the `total` ids with which a new site begins, with one command for each set among
-- them. Nothing else may be claimed until all have come, since sets are missing until then.
function seen.claim_ahead(ids, total)
  site.splits = math.ceil(total / IDS_PER_SET) - 1
  while 2 * level <= site.splits + 1 do level = 2 * level end
  local by_set = {}
  for id in string.gmatch(ids, '%S+') do
    local number = set_of(id)
    by_set[number] = by_set[number] or {}
    table.insert(by_set[number], id)
  end
  for number, its_ids in pairs(by_set) do
    site.claimed = site.claimed + call('SADD', key_of(number), unpack(its_ids))
  end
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

-- Undoes a claim, and leaves a 0 in its set. If that became empty, it would be taken for lost.
function seen.release_keeping_set(id)
  call('SADD', verified_key_for(id), 0)
  return seen.release(id)
end

-- Counts URLs as skipped, each once, and returns how many were new. The ids are those for this
-- reason, so the URLs' own stay free to claim.
function seen.skip(reason, ids)
  seen.verify(ids)
  local new = 0
  for first = 1, #ids, SKIPS_AT_ONCE do
    local by_set, added = {}, 0
    for i = first, math.min(first + SKIPS_AT_ONCE - 1, #ids) do
      local set = verified_key_for(ids[i])
      by_set[set] = by_set[set] or {}
      table.insert(by_set[set], ids[i])
    end
    for set, its_ids in pairs(by_set) do added = added + call('SADD', set, unpack(its_ids)) end
    count_claims(added)
    new = new + added
  end
  site.tally('skipped:' .. reason, new)
  return new
end

function seen.unskip(reason, id)
  local was_skipped = seen.release(id)
  if was_skipped then site.tally('skipped:' .. reason, -1) end
  return was_skipped
end

return seen
