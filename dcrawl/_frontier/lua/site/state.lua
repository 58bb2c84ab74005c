-- One site of one crawl: the state that every transition works on.
--
-- A task is one request to be made: a page, or an errand such as robots.txt. At every moment each
-- task is in exactly one place: `queue`, `leases`, or one of the keys between them below, where it
-- waits for something. A finished page is in `records`. A script moves tasks and adjusts the
-- counters in one step, so that always
--
--     scheduled = queued + in_flight + finished
--
-- A page's links are queued by the same script that takes the page out of flight. So when nothing
-- is queued or in flight, nothing can ever be again: that is the end, and no timer is needed.
--
-- Lua does not roll back. A full Redis refuses a script only at its first write, and only if that
-- write can use memory. So each script checks first, and its first write is one that can.

--include common

-- Only the site and the gate are declared to Redis, with a third key that never exists. So a
-- cluster sees keys missing, and refuses the script, for as long as their slot is being moved.
local function own(name)
  return KEYS[1] .. ':' .. name
end

local key = {
  site = KEYS[1],                  -- hash: the fields below
  gate = KEYS[2],                  -- hash, shared by all crawls of the host: see gate.lua
  seen = own 'seen',               -- set of URL ids, and the first of many: see seen.lua
  queue = own 'queue',             -- list of tasks that are ready
  delayed = own 'delayed',         -- sorted set of tasks, by the time of their next try
  parked = own 'parked',           -- list of pages that wait for their robots.txt
  postponed = own 'postponed',     -- list of sitemaps that wait for the first page
  suspects = own 'suspects',       -- list of tasks that may be killing workers
  for_browser = own 'for_browser', -- list of pages that only a worker with a browser can do
  held_back = own 'held_back',     -- hash of redirects whose chains go on: see detours.lua
  leases = own 'leases',           -- sorted set of "token task", by the time they run out
  in_flight = own 'in_flight',     -- INCR for each page leased, DECR when its lease ends
  records = own 'records',         -- list of finished pages
  contents = own 'contents',       -- list of their large parts: see content.lua
  failed = own 'failed',           -- list of those worth a retry: see rounds.lua
  checks = own 'checks',           -- list of URLs to check in the next round: see consign.lua
  checked = own 'checked',         -- hash: URL id -> where the record of its check is
  earlier = own 'earlier',         -- hash: URL id -> its record in the result that is recrawled
  listings = own 'listings',       -- hash: sitemap -> the pages that it lists
  seeds = own 'seeds',             -- list of the links that it was seeded with
  reserve = own 'reserve',         -- list of pages found after max_pages was reached
  robots = own 'robots',           -- hash: origin -> its robots.txt, or '' while awaited
  robots_due = own 'robots_due',   -- sorted set of origins, by when to ask again
  unanswered = own 'unanswered',   -- set of those whose robots.txt could not be had
  cookies = own 'cookies',         -- hash
  bodies = own 'bodies',           -- hash: content hash -> the first URL that served it
  families = own 'families',       -- hash: a calendar or the like -> its URLs so far
  tallies = own 'tallies',         -- hash of counts by status, error and reason for a skip
  stamps = own 'stamps',           -- hash: worker -> the token of its last exchange
  depths = own 'depths',           -- these three only under max_depth: see links.lua
  edges = own 'edges',
  revisits = own 'revisits',
}

local NUMBERS = {
  'scheduled', 'queued', 'finished',
  'fetched',       -- finished without an error, of the request's or the server's
  'checked',       -- scheduled only to be checked, and so not under max_pages
  'struck',        -- records that a retry has struck out; each leaves '' in its place
  'round', 'round_start', 'to_check', 'to_revive',  -- see rounds.lua
  'content_added', 'content_drained', 'drained',  -- bytes, bytes and entries: see content.lua
  'handed', 'handing_until', 'to_shed',           -- see handover.lua
  'errands',       -- tasks that are not pages, wherever they are
  'to_unpark',     -- parked pages to look at again, since a robots.txt has come
  'revisits', 'held_back', 'postponed',  -- the sizes of those keys
  'dictionaries',  -- 1 once its field 'dictionary' is set: see packing.py
  'claimed', 'splits',  -- see seen.lua
  'deepest',       -- the greatest depth so far
  'sitemaps',      -- files claimed
  'twins',         -- 1 once a seed has redirected to its www. twin
  'lasting_keys',  -- see count_lasting_keys
  'crawl_delay',   -- ms, the longest that any of its origins asks for
  'last_start', 'last_interval',  -- of its own requests: see pace.lua
  'next_refresh',  -- the first time in `robots_due`
  'robots_version', 'cookie_version',       -- tell workers when their copies are out of date
  'troubles', 'troubled_since', 'given_up',  -- see health.lua
}
local WORDS = {
  'state',         -- seeding, running, done or damaged
  'reach',         -- 'public' or 'private', by the address that first answered
  'crowded',       -- for the user: a URL whose path has very many queries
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
  local records = site.finished + site.struck
  return count_lasting_keys() < site.lasting_keys
    or (site.content_added > 0 and site.drained + call('LLEN', key.contents) ~= records)
end

-- What is pushed on the end of a list is gathered, since one call costs more than many values.
local pushes = {}

local function push(list, value)
  local values = pushes[list]
  if values then values[#values + 1] = value else pushes[list] = {value} end
end

local function finish_pushing()
  for list, values in pairs(pushes) do call_with_all('RPUSH', list, values) end
  pushes = {}
end

local function save()
  finish_pushing()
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

-- A task is "kind url depth hops seeded tries losses parent", as in messages.py.
local function new_task(kind, url, from)
  from.ending = from.ending
    or string.format(' %d %d %d 0 0 %s', from.depth, from.hops, from.seeded and 1 or 0, from.url)
  return kind .. ' ' .. url .. from.ending
end

-- A check counts as a page: its kind is 'page:external' or 'page:asset'.
local function is_page(task)
  return string.find(task, '^page') ~= nil
end

local function is_check(task)
  return string.find(task, '^page:') ~= nil
end

local function task_of(lease)
  return string.sub(lease, string.find(lease, ' ', 1, true) + 1)
end
