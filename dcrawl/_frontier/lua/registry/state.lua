-- The registry: which crawls exist, which of their sites are unfinished, and which workers live.
--
--     seeding ──▶ running ◀──▶ paused
--        └───────────┴──▶ done, failed, cancelled       any state ──▶ deleting
--
-- A crawl goes in rounds. The first is for its pages. If that leaves URLs to check, their sites
-- are the agenda of a second. A retry opens a crawl that has ended for yet another.
--
-- It lies in another cluster slot than the sites, so no script changes both. A site is the truth,
-- and workers carry its end here. That is safe to repeat, and if a worker dies on the way, the site
-- is still on the agenda: the next worker to visit finds it done, and carries the news instead.

--include common

local key = {
  format = KEYS[1],                   -- the version of all stored state; its own name has none
  names = KEYS[2] .. ':names',        -- set of all crawls
  live = KEYS[2] .. ':live',          -- set of those that workers have something to do for
  workers = KEYS[2] .. ':workers',    -- hash: worker -> "heard-at alive-until description"
}

local function keys_of(name)
  local function own(kind) return KEYS[2] .. ':' .. kind .. ':' .. name end
  return {
    crawl = own 'crawl',            -- hash: see CrawlEntry in registry.py
    sites = own 'sites',            -- list of all its sites, the seeded ones first
    hosts = own 'hosts',            -- hash: site -> 'seeded' or 'checked'
    agenda = own 'agenda',          -- sorted set of the unfinished, by when to visit
    finished = own 'finished',      -- list of the others, in the order of their ends
    next_round = own 'next_round',  -- the agenda to come
    backlogs = own 'backlogs',      -- these three: see tell.lua
    steps = own 'steps',
    mishaps = own 'mishaps',
  }
end

local stored_format = tonumber(call('GET', key.format)) or request.format
if stored_format > request.format then return redis.error_reply('NEWERFORMAT ' .. stored_format) end

local function update(crawl, changes)
  for field, value in pairs(changes) do
    call('HSET', keys_of(crawl.name).crawl, field, value)
    crawl[field] = value
  end
end

local function wake_all()
  wake(request.channel, '')
end

local function end_crawl(crawl, state, reason)
  call('SREM', key.live, crawl.name)  -- first, as a full Redis lets this write through
  update(crawl, {state = state, reason = reason, ended = now})
  if crawl.calls_back and state ~= 'deleting' then call('SADD', key.live, crawl.name) end
  wake_all()
end

-- Returns whether any site was down for one.
local function begin_round(crawl, purpose)
  local keys = keys_of(crawl.name)
  if call('EXISTS', keys.next_round) == 0 then return false end
  local round, version = (crawl.round or 0) + 1, (crawl.version or 0) + 1
  update(crawl, {round = round, purpose = purpose, version = version})
  call('RENAME', keys.next_round, keys.agenda)
  wake_all()
  return true
end

local function is_live(crawl)
  return crawl.state == 'seeding' or crawl.state == 'running' or crawl.state == 'paused'
end

-- The crawl of that name, unless it is another than the one with that id.
local function find(name, id)
  local crawl = read_hash(keys_of(name).crawl)
  if not crawl.id or (id and id ~= crawl.id) then return nil end
  if crawl.state == 'seeding' then
    if tonumber(crawl.seeding_until) < now then
      end_crawl(crawl, 'failed', 'submit_interrupted')
    end
  elseif is_live(crawl) and call('EXISTS', keys_of(name).agenda) == 0 then
    end_crawl(crawl, 'failed', 'keys_lost')
  end
  -- Without its entry in `live`, no worker would come. A full Redis may put this off.
  if is_live(crawl) and call('SISMEMBER', key.live, name) == 0 then
    redis.pcall('SADD', key.live, name)
  end
  return crawl
end

local function describe(crawl)
  if not crawl then return 'null' end
  crawl.now = now
  crawl.unfinished = call('ZCARD', keys_of(crawl.name).agenda)
  return cjson.encode(crawl)
end
