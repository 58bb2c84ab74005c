-- The registry's crawls, and their changes of state.
--
--     seeding ──▶ running ◀──▶ paused
--        └───────────┴──▶ done, failed, cancelled       any state ──▶ deleting
--
-- A crawl with a long list of seeds runs before all its sites are there. Until they are, it `is_held`:
-- its submit keeps the first site from ending (see hold_site.lua).
--
-- A crawl goes in rounds. The first is for its pages. If that leaves URLs to check, their sites
-- are the agenda of a second. A retry opens a crawl that has ended for yet another. Sites
-- that are given more pages join the round that is under way, or was the last: see reopen_sites.lua.
--
-- The registry lies in another cluster slot than the sites, so no script changes both. A site knows
-- when it has ended, and a worker reports that here. If the worker dies first, the site is still on
-- the agenda: the next worker to visit finds it done, and reports it instead.
--
-- A crawl is a table of its hash's fields, with its `keys` and the `index` that lists it.

local keys = require('keys')

local crawls = {}

function crawls.update(crawl, changes)
  for field, value in pairs(changes) do
    call('HSET', crawl.keys.crawl, field, value)
    crawl[field] = value
  end
end

-- A full Redis checks only a script's first write, and this one can use no memory.
function crawls.allow_writes_even_if_full(crawl)
  call('SREM', crawl.index.live, '')
end

function crawls.wake_workers()
  wake(request.channel, '')
end

-- Makes workers read the crawl's options and round again.
function crawls.revise(crawl, changes)
  changes.version = (crawl.version or 0) + 1
  crawls.update(crawl, changes)
  crawls.wake_workers()
end

function crawls.is_live(crawl)
  return crawl.state == 'seeding' or crawl.state == 'running' or crawl.state == 'paused'
end

local function add_idle_time(crawl, since)
  crawls.update(crawl, {idle = string.format('%.0f', (crawl.idle or 0) + now - since)})
end

-- Call it before the state changes. The first release resumes without removing `paused`.
function crawls.end_pause(crawl)
  if not crawl.paused then return end
  if crawl.state == 'paused' then add_idle_time(crawl, crawl.paused) end
  call('HDEL', crawl.keys.crawl, 'paused')
  crawl.paused = nil
end

function crawls.finish(crawl, state, reason)
  call('SREM', crawl.index.live, crawl.name)  -- first, as a full Redis lets this write through
  crawls.end_pause(crawl)
  crawls.update(crawl, {state = state, reason = reason, ended = now})
  if crawl.calls_back and state ~= 'deleting' then call('SADD', crawl.index.live, crawl.name) end
  if crawl.expire and state ~= 'deleting' then
    call('ZADD', keys.expiring, now + crawl.expire, crawl.name)
  end
  crawls.wake_workers()
end

function crawls.begin_delete(crawl)
  crawls.finish(crawl, 'deleting')
  crawls.update(crawl, {sites = call('LLEN', crawl.keys.sites)})  -- also those that were not ready
end

-- Whether it has ended for lack of work, and was not stopped.
function crawls.has_run_out(crawl)
  return crawl.state == 'done' or crawl.reason == 'no_seed_fetched'
end

-- Takes back the end of a crawl that has run out.
function crawls.run_again(crawl, changes)
  call('HDEL', crawl.keys.crawl, 'ended', 'reason', 'is_held', 'calling_until')
  add_idle_time(crawl, crawl.ended or now)
  crawl.ended, crawl.reason, changes.state = nil, nil, 'running'
  crawls.update(crawl, changes)
  call('SADD', crawl.index.live, crawl.name)
end

-- Begins the next round, if any site has been added to it. Returns whether it did.
function crawls.begin_round(crawl, purpose)
  if call('EXISTS', crawl.keys.next_round) == 0 then return false end
  crawls.revise(crawl, {round = (crawl.round or 0) + 1, purpose = purpose})
  call('RENAME', crawl.keys.next_round, crawl.keys.agenda)
  return true
end

-- Begins a round of checks. With both kinds, assets get a round before the links. Otherwise a URL
-- could be checked as a link, which is neither read nor archived, before a style sheet names it.
function crawls.begin_checks(crawl)
  local follows_checks = crawl.purpose == 'checks'
  if not crawls.begin_round(crawl, 'checks') or follows_checks then return end
  local options = cjson.decode(crawl.options)
  if options.assets and options.check_external and tonumber(crawl.crawl_version or 1) > 1 then
    crawls.update(crawl, {assets_round = crawl.round})
    call('ZUNIONSTORE', crawl.keys.next_round, 1, crawl.keys.agenda)
  end
end

-- Returns the crawl of that name, or nil if there is none or it has another id than the one given.
-- A crawl whose submit has died, or whose agenda has vanished, fails here.
function crawls.find(name, id)
  local own, index = keys.of(name)
  local crawl = read_hash(own.crawl)
  if not crawl.id or (id and id ~= crawl.id) then return nil end
  crawl.keys, crawl.index = own, index
  local is_submitted = crawl.state ~= 'seeding' and not crawl.is_held
  if crawls.is_live(crawl) and not is_submitted and tonumber(crawl.seeding_until or now) < now then
    crawls.finish(crawl, 'failed', 'submit_interrupted')
  elseif crawls.is_live(crawl) and crawl.state ~= 'seeding' and call('EXISTS', own.agenda) == 0 then
    crawls.finish(crawl, 'failed', 'keys_lost')
  end
  -- No worker would come to a crawl that `live` has lost. A full Redis may put this repair off.
  if crawls.is_live(crawl) and call('SISMEMBER', index.live, name) == 0 then
    redis.pcall('SADD', index.live, name)
  end
  return crawl
end

-- Returns the crawl as a script's reply: a CrawlEntry (see entries.py), or null.
function crawls.encode(crawl)
  if not crawl then return 'null' end
  crawl.now, crawl.unfinished = now, call('ZCARD', crawl.keys.agenda)
  crawl.keys, crawl.index = nil, nil
  return cjson.encode(crawl)
end

return crawls
