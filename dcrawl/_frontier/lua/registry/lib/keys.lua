-- The registry's keys. The names in quotes are stored, and cannot change.
--
-- Each crawl has a version: the lowest whose workers know all that it needs. The first release
-- knows nothing of versions, and would take any crawl that it can find. So crawls above version 1
-- are listed in sets of their own, and have their hash under another name. The usual name holds a
-- string instead, on which each of that release's scripts fails before it has written anything.
-- Today's workers read a LiveCrawl (see entries.py) of every crawl, so that type can only grow.

local keys = {
  format = KEYS[1],                 -- the version of this layout; its own name has none
  workers = KEYS[2] .. ':workers',  -- hash: worker -> "heard-at alive-until description"
  expiring = KEYS[2] .. ':expiring',  -- sorted set of ended crawls, by when --expire removes them
}

-- Sets of all crawls, and of those that workers have something to do for.
local FIRST_INDEX = {names = KEYS[2] .. ':names', live = KEYS[2] .. ':live'}
local LATER_INDEX = {names = KEYS[2] .. ':later_names', live = KEYS[2] .. ':later_live'}
keys.indexes = {FIRST_INDEX, LATER_INDEX}

local stored_format = tonumber(call('GET', keys.format)) or request.format
if stored_format > request.format then error('NEWERFORMAT ' .. stored_format) end

-- Returns a crawl's own keys, and the index that lists it. Only a new crawl needs its `version`.
function keys.of(name, version)
  local function own(kind) return KEYS[2] .. ':' .. kind .. ':' .. name end
  local is_later = (version or 1) > 1 or call('TYPE', own 'crawl').ok == 'string'
  return {
    crawl = own(is_later and 'later_crawl' or 'crawl'),  -- hash: see CrawlEntry in entries.py
    marker = is_later and own 'crawl' or nil,
    sites = own 'sites',            -- list of all its sites, those of its submit first
    hosts = own 'hosts',            -- hash: site -> 'seeded', 'adding' or 'checked'
    agenda = own 'agenda',          -- sorted set of the unfinished sites, by when to visit them
    finished = own 'finished',      -- list of the others, in the order of their ends
    next_round = own 'next_round',  -- the agenda of the next round
    generations = own 'generations',  -- hash: site -> its latest: see reopen_sites.lua
    backlogs = own 'backlogs',      -- these three: see report_statistics.lua
    steps = own 'steps',
    recent_errors = own 'mishaps',
  }, is_later and LATER_INDEX or FIRST_INDEX
end

return keys
