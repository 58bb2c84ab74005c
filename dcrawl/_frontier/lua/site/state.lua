-- One site of one crawl: the state that every transition works on.
--
-- A task is one request to be made: a page, or an errand such as robots.txt. At every moment each
-- task is in exactly one of `queue`, `delayed`, `parked`, `suspects` and `leases`; a finished page
-- is in `records`. A script moves tasks and adjusts the counters in one step, so that always
--
--     scheduled = queued + in_flight + finished
--
-- A page's links are queued by the same script that takes the page out of flight. So when nothing
-- is queued or in flight, nothing can ever be again: that is the end, and no timer is needed.
--
-- Lua does not roll back. A full Redis refuses a script only at its first write, and only if that
-- write can use memory. So each script checks first, and its first write is one that can.

--include common

local key = {
  site = KEYS[1],                       -- hash: the fields below
  gate = KEYS[2],                       -- hash, shared by all crawls of the host: see gate.lua
  seen = KEYS[1] .. ':seen',            -- set of URL ids; SADD's return value is the claim
  queue = KEYS[1] .. ':queue',          -- list of tasks that are ready
  delayed = KEYS[1] .. ':delayed',      -- sorted set of tasks, by the time of their next try
  parked = KEYS[1] .. ':parked',        -- list of pages that wait for their robots.txt
  suspects = KEYS[1] .. ':suspects',    -- list of tasks that may be killing workers
  leases = KEYS[1] .. ':leases',        -- sorted set of "token task", by the time they run out
  in_flight = KEYS[1] .. ':in_flight',  -- INCR for each page leased, DECR when its lease ends
  records = KEYS[1] .. ':records',      -- list of finished pages
  seeds = KEYS[1] .. ':seeds',          -- list of the links that it was seeded with
  reserve = KEYS[1] .. ':reserve',      -- list of pages found after max_pages was reached
  robots = KEYS[1] .. ':robots',        -- hash: origin -> its robots.txt, or '' while awaited
  bodies = KEYS[1] .. ':bodies',        -- hash: content hash -> the first URL that served it
  tallies = KEYS[1] .. ':tallies',      -- hash of counts by status, error and reason for a skip
  stamps = KEYS[1] .. ':stamps',        -- hash: worker -> the token of its last exchange
  depths = KEYS[1] .. ':depths',        -- these three only under max_depth: see links.lua
  edges = KEYS[1] .. ':edges',
  revisits = KEYS[1] .. ':revisits',
}

local NUMBERS = {
  'scheduled', 'queued', 'finished',
  'fetched',       -- finished without an error
  'errands',       -- tasks that are not pages, wherever they are
  'to_unpark',     -- parked pages to look at again, since a robots.txt has come
  'revisits',      -- the length of that list
  'twins',         -- 1 once a seed has redirected to its www. twin
  'lasting_keys',  -- see count_lasting_keys
  'crawl_delay',   -- ms, the longest that any of its origins asks for
}
local WORDS = {
  'state',         -- seeding, running, done or damaged
  'note',          -- for the user: the first thing that went wrong with a seed
}

-- The most tasks or links that a script moves of its own accord, so that none holds Redis long.
local CHORE_SIZE = 1000

local site, stored = {}, {}
do
  local names = {unpack(NUMBERS)}
  for _, name in ipairs(WORDS) do names[#names + 1] = name end
  for i, value in ipairs(call('HMGET', key.site, unpack(names))) do
    if i <= #NUMBERS then value = tonumber(value) or 0 end
    site[names[i]], stored[names[i]] = value, value
  end
end

local tallies = {}

local function tally(name, amount)
  tallies[name] = (tallies[name] or 0) + amount
end

-- These keys only grow, so once one exists it must go on existing.
local function count_lasting_keys()
  return call('EXISTS', key.seen, key.in_flight, key.records, key.seeds, key.robots, key.bodies,
    key.tallies, key.depths, key.edges)
end

-- Redis can lose keys one by one, to eviction or to a person. That must never pass for success.
local function has_lost_its_memory()
  return count_lasting_keys() < site.lasting_keys
end

local function save()
  for name, amount in pairs(tallies) do
    if amount ~= 0 then call('HINCRBY', key.tallies, name, amount) end
  end
  site.lasting_keys = math.max(site.lasting_keys, count_lasting_keys())
  local changes = {}
  for name, value in pairs(site) do
    if value ~= stored[name] then
      changes[#changes + 1] = name
      changes[#changes + 1] = value
    end
  end
  call_with_all('HSET', key.site, changes)
end

-- A task is "kind url depth hops tries losses parent", as in messages.py.
local function new_task(kind, url, depth, hops, parent)
  return kind .. ' ' .. url .. ' ' .. depth .. ' ' .. hops .. ' 0 0 ' .. parent
end

local function is_page(task)
  return string.sub(task, 1, 5) == 'page '
end

local function task_of(lease)
  return string.match(lease, '^%S+ (.*)')
end
