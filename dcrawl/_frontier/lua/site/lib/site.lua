-- The site's hash, as a table. A script changes the table, and ends with `site.save()`.
--
-- A script that fails halfway is not rolled back, so each one checks its input before it writes.
-- A full Redis stops a script only if its first write is a command that may use memory, such as
-- HSET, and lets it run on otherwise. So each script begins its writes with such a command.

local key = require('keys')

local NUMBERS = {
  -- Counts of tasks. Only `tasks.move` changes them.
  'scheduled', 'queued', 'finished',
  'checks',        -- scheduled only to be checked, and so not under max_pages
  'withdrawn',     -- records taken back for a retry; each leaves '' in its place
  'forgotten',     -- records deleted from the front of their list: see records.lua
  'forget_until',  -- the position before which they are to be, once nobody needs them
  'summarized',    -- records that have a summary: see kept_links.py
  'other_tasks',   -- tasks for robots.txt and sitemaps, wherever they are
  'held_back', 'postponed', 'excluded',  -- the lengths of those places
  'stale_queued', 'stale_reserve',       -- entries that `tasks.pull` has left behind

  -- Work that each exchange takes a batch of.
  'to_unpark',     -- parked pages to look at again, since a robots.txt has come
  'to_check',      -- entries of `checks` to schedule
  'to_retry',      -- entries of `failed` to retry
  'to_unskip',     -- entries of `failed` to look through, since a robots.txt is available again
  'to_readmit',    -- excluded pages to schedule again, since an exclusion was lifted
  'to_seed',       -- parts of `added` to claim
  'to_drain',      -- 1 while content that jobs have been given is being drained
  'revisits',      -- pages whose depth has improved

  'fetched',       -- pages finished without an error, of the request's or the server's
  'round', 'round_start',                         -- see rounds.lua
  'generation',                                   -- see reopen_site.lua
  'rescan_due', 'raise_revision', 'depth_raises',  -- see rescan.lua
  'paths_due', 'has_paths',                       -- likewise
  'content_added', 'content_drained', 'drained',  -- bytes, bytes and entries: see content.lua
  'dispatched', 'dispatching_until',              -- see jobs.lua
  'packed_bodies', 'body_blocks',                 -- see bodies.lua
  'claimed', 'splits',                            -- see seen.lua
  'failures', 'failing_since', 'circuit_open',    -- see health.lua
  'away_since', 'ask_at',                         -- likewise
  'has_restored_origins',                         -- see robots.lua
  'refused_at_end', 'retries_file',               -- see records.lua
  'failed_sitemaps',                              -- see sitemaps.lua
  'has_chain_cookies',                            -- see redirects.lua
  'last_start', 'last_interval',                  -- of its own requests: see pace.lua
  'robots_version', 'cookie_version',             -- show workers that their copies are out of date
  'rules_version',                                -- the same for its scope and the crawl's limits
  'excluded_revision',                            -- see exclusions.lua
  'follows',                                      -- the size of the hash of that name
  'has_index', 'preferred_open',                  -- see index.lua
  'over_budget',   -- URLs that the budget of their family has kept out
  'dictionaries',  -- 1 once the field 'dictionary' is set: see codec.py
  'deepest',       -- the greatest depth so far
  'sitemaps',      -- sitemap files claimed
  'rereads_sitemaps',
  'is_private',    -- 1 in a Redis that only one command's own workers use
  'twins',         -- 1 once a seed has redirected to its www. twin
  'twin_is_apart',    -- 1 once that twin has been added as a site of its own
  'has_added_seeds',  -- 1 once it has taken any
  'has_seed_redirects',  -- see note_seed_redirect.lua
  'is_wider',      -- 1 until a rescan has offered all links under a scope that has grown
  'lacks_edges',   -- 1 from when `edges` is deleted until a rescan: see links.lua
  'lasting_keys',  -- see count_lasting_keys
  'crawl_delay',   -- ms, the longest that any of its origins asks for
  'next_refresh',  -- the first time in `robots_due`
}
local TEXTS = {
  'state',         -- seeding, running, done, damaged, or gone while it is being erased
  'reach',         -- 'public' or 'private', by the address that first answered
  'good_url',      -- the last page that was answered with 200: see health.lua
  'proxy_failure', -- why the site is away, if every proxy has failed: see health.lua
  'excluded_by',   -- a JSON list of patterns: see exclusions.lua
  'login',         -- JSON, only if a spider logs in: see login.lua
  'rescan', 'rescan_skips',  -- see rescan.lua
  'rescan_token',  -- of the exchange that has leased its step
  'sitemap_roots', -- see sitemaps.lua
  'crowded',       -- for the user: a URL whose path has very many queries
  'note',          -- for the user: the first thing that went wrong with a seed
  'missing',       -- for the user, as JSON: resources that rendered pages have lacked
  'moved_to',      -- the first other site that a seed has redirected to
  'stray_follow',  -- for the user: the first Follow that left the scope
  'late_follow',   -- and the first that came too late: see follows.lua
}

-- The fields that the hash has under another name.
local STORED_AS = {
  checks = 'checked', withdrawn = 'struck', other_tasks = 'errands', to_retry = 'to_revive',
  to_drain = 'to_shed', dispatched = 'handed', dispatching_until = 'handing_until',
  failures = 'troubles', failing_since = 'troubled_since', circuit_open = 'given_up',
}

local names = {unpack(NUMBERS)}
for _, name in ipairs(TEXTS) do names[#names + 1] = name end
local fields = {unpack(names)}
for i = 1, #NUMBERS do fields[i] = STORED_AS[names[i]] or names[i] end

local site, stored = {}, call('HMGET', key.site, unpack(fields))
for i = 1, #NUMBERS do stored[i] = stored[i] and tonumber(stored[i]) or 0 end
for i = 1, #names do site[names[i]] = stored[i] end

-- One command with many values costs less than many commands, so these writes are gathered.
local tallies, appended, scored, assigned, in_flight_change = {}, {}, {}, {}, 0
local unscored, unassigned = {}, {}  -- these are removed after the others are written

function site.tally(name, amount)
  tallies[name] = (tallies[name] or 0) + amount
end

function site.tally_of(name)
  return (call('HGET', key.tallies, name) or 0) + (tallies[name] or 0)
end

local function gatherer(gathered)
  return function(name, value)
    local values = gathered[name]
    if values then values[#values + 1] = value else gathered[name] = {value} end
  end
end

site.append = gatherer(appended)
site.remove_scored = gatherer(unscored)
site.remove_field = gatherer(unassigned)

local function gather_pair(gathered, name, first, second)
  local values = gathered[name] or {}
  local count = #values
  gathered[name], values[count + 1], values[count + 2] = values, first, second
end

function site.add_scored(set, score, value)
  gather_pair(scored, set, score, value)
end

function site.set_field(hash, field, value)
  gather_pair(assigned, hash, field, value)
end

function site.count_in_flight(change)
  in_flight_change = in_flight_change + change
end

function site.in_flight()
  return (call('GET', key.in_flight) or 0) + in_flight_change
end

local function write(command, gathered)
  for name, values in pairs(gathered) do
    call_with_all(command, name, values)
    gathered[name] = nil
  end
end

-- Writes the lists, sorted sets and hashes that were changed. Call it before reading those keys.
function site.flush()
  write('RPUSH', appended)
  write('ZADD', scored)
  write('HSET', assigned)
  write('ZREM', unscored)
  write('HDEL', unassigned)
end

-- Subtracts up to `most` from one of the counts of work, and returns how much that was.
function site.take_batch(counter, most)
  local count = math.min(site[counter], most)
  site[counter] = site[counter] - count
  return count
end

-- How many records there must be, counting those that were withdrawn or forgotten.
function site.record_count()
  return site.finished + site.withdrawn
end

-- How many there are, counted in the same way.
function site.records_stored()
  return site.forgotten + call('LLEN', key.records)
end

-- These keys only grow, so once one exists it must go on existing. Only records.lua may remove
-- one, when it forgets.
local LASTING_KEYS = {
  key.seen, key.in_flight, key.records, key.seeds, key.robots, key.bodies, key.tallies, key.depths,
  key.edges,
}

local function count_lasting_keys()
  return call('EXISTS', unpack(LASTING_KEYS))
end

local function may_gain_lasting_keys()
  local unused = request.limits and not request.limits.max_depth and 2 or 0  -- `depths` and `edges`
  return site.lasting_keys < #LASTING_KEYS - unused
end

-- Redis can lose keys one by one, to eviction or to a person. That must never pass for success.
function site.has_lost_keys()
  if count_lasting_keys() < site.lasting_keys then return true end
  if site.follows > 0 and call('HLEN', key.follows) ~= site.follows then return true end
  if site.summarized > 0 and call('EXISTS', key.kept_links) == 0 then return true end
  if site.has_index > 0 and call('EXISTS', key.index) == 0 then return true end
  if site.packed_bodies > 0 and call('EXISTS', key.packed_bodies) == 0 then return true end
  return site.content_added > 0 and site.drained + call('LLEN', key.contents) ~= site.record_count()
end

-- `spec` is a SiteSpec (see messages.py).
function site.create(state, spec)
  call('SET', key.in_flight, 0)
  call('HSET', key.site, 'extent', spec)
  site.state = state
end

function site.save()
  site.flush()
  for name, amount in pairs(tallies) do
    if amount ~= 0 then call('HINCRBY', key.tallies, name, amount) end
  end
  if in_flight_change ~= 0 then
    call(in_flight_change > 0 and 'INCRBY' or 'DECRBY', key.in_flight, math.abs(in_flight_change))
  end
  if may_gain_lasting_keys() then
    site.lasting_keys = math.max(site.lasting_keys, count_lasting_keys())
  end
  local changes = {}
  for i = 1, #names do
    local value = site[names[i]]
    if value and value ~= stored[i] then
      changes[#changes + 1] = fields[i]
      changes[#changes + 1] = value
    elseif stored[i] and not value then
      call('HDEL', key.site, fields[i])
    end
  end
  call_with_all('HSET', key.site, changes)
end

return site
