-- Which URL first served each body, for `duplicate_of`.
--
-- `bodies` has a field for each, which costs more than all else that is left of a forgotten page.
-- So a consumer that forgets moves them to `packed_bodies` (see bodies.py), which has:
--
--     blocks   "#N": up to 256 URLs, compressed. Only Python reads them.
--     buckets  "LEVEL:N": entries of a body's id (10 bytes), the end of its URL's id (4) and the
--              URL's place among the blocks (4).
--
-- Entries fill one level after the other, each with eight times the buckets of the one before. So
-- none ever moves, and a look-up reads one bucket of each level.

local key = require('keys')
local site = require('site')

local bodies = {}

local ENTRIES_PER_BUCKET = 64  -- on average, once a level is full
local URLS_PER_BLOCK = 256

local first_url_of = {}  -- by the id of a body: the URL, or "#PLACE" if that is in a block
local owner_of = {}      -- likewise: the end of such a URL's id

-- Returns the level for the next entry. It has 8^level buckets.
local function last_level()
  local level, room = 0, ENTRIES_PER_BUCKET
  while room <= site.packed_bodies do
    level = level + 1
    room = room + ENTRIES_PER_BUCKET * 8 ^ level
  end
  return level
end

local function bucket_of(id, level)
  return string.format('%d:%d', level, tonumber(string.sub(id, 1, 7), 16) % 8 ^ level)
end

local function to_bytes(hex)
  return (string.gsub(hex, '..', function(pair) return string.char(tonumber(pair, 16)) end))
end

local function end_of(url_id)
  return to_bytes(string.format('%08x', math.abs(string.sub(url_id, -9))))
end

local function look_up_packed(any_ids)
  local levels, fields, ids = last_level() + 1, {}, {}
  for _, id in ipairs(any_ids) do  -- an edited --since file can give any text as an id
    if #id == 20 and not string.find(id, '%X') then ids[#ids + 1] = id end
  end
  for _, id in ipairs(ids) do
    for level = 0, levels - 1 do fields[#fields + 1] = bucket_of(id, level) end
  end
  local buckets = read_fields(key.packed_bodies, fields)
  for i, id in ipairs(ids) do
    local wanted = to_bytes(id)
    for j = (i - 1) * levels + 1, i * levels do
      local _, last = string.find(buckets[j] or '', wanted, 1, true)
      if last then
        owner_of[id] = string.sub(buckets[j], last + 1, last + 4)
        local place = string.sub(buckets[j], last + 5, last + 8)
        first_url_of[id] = string.format('#%02x%02x%02x%02x', string.byte(place, 1, 4))
      end
    end
  end
end

-- Reads which URLs first served the bodies of these commits, for `original_of`.
function bodies.look_up(commits)
  local ids = {}
  for _, commit in ipairs(commits) do ids[#ids + 1] = commit.source and commit.source.body_id end
  for i, url in ipairs(read_fields(key.bodies, ids)) do first_url_of[ids[i]] = url end
  if site.packed_bodies > 0 then look_up_packed(ids) end
end

-- Returns what first served this page's body, or '' if that is the page itself.
function bodies.original_of(source)
  local id = source.body_id
  if not id or (owner_of[id] and owner_of[id] == end_of(source.id)) then return '' end
  local original = first_url_of[id]
  if not original and source.may_be_original then
    first_url_of[id] = source.url
    site.set_field(key.bodies, id, source.url)
  end
  return original ~= source.url and original or ''
end

-- Moves these bodies to a new block, unless `bodies` has other URLs for them.
function bodies.pack(ids, urls, url_ids, block)
  for i, url in ipairs(read_fields(key.bodies, ids)) do
    if url ~= urls[i] then return end
  end
  call_with_all('HDEL', key.bodies, ids)  -- a first write that a full Redis lets through
  call('HSET', key.bodies, '-', '')       -- so that the hash never goes, unless it is lost
  call('HSET', key.packed_bodies, '#' .. site.body_blocks, block)
  local level = last_level()
  for i, id in ipairs(ids) do
    local bucket = bucket_of(id, level)
    local place = string.format('%08x', site.body_blocks * URLS_PER_BLOCK + i - 1)
    local entry = to_bytes(id) .. end_of(url_ids[i]) .. to_bytes(place)
    local entries = call('HGET', key.packed_bodies, bucket) or ''
    call('HSET', key.packed_bodies, bucket, entries .. entry)
  end
  site.packed_bodies, site.body_blocks = site.packed_bodies + #ids, site.body_blocks + 1
end

return bodies
