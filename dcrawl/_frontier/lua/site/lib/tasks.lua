-- Tasks, the places where they can be, and the one function that moves them.
--
-- A task is one request to be made: a page, a check of a link or asset, a robots.txt or a sitemap;
-- or it is a login or a rescan. At every moment it is in exactly one place. `move` adjusts the
-- counters, so that
--
--     scheduled = queued + in_flight + finished
--
-- A page's links are queued by the same script that takes the page out of flight. So when nothing
-- is queued or in flight, nothing can ever be again: that is the end, and no timer is needed.

local index = require('index')
local key = require('keys')
local site = require('site')

local tasks = {}

-- Each place is the key of the same name, and a list unless `type` says otherwise.
--
--     counter   counts the pages and checks that are here; without one, they are not scheduled
--     length    a field that counts all tasks that are here
--     tally     counts them for the user, as skipped
--     stale     a field that counts the entries that `pull` has left behind here
--     ahead     the place that a preferred task goes to instead
--     needs     a field without which the site has no use for the place
local PLACES = {
  queue = {counter = 'queued', stale = 'stale_queued', ahead = 'preferred'},  -- ready to be leased
  preferred = {counter = 'queued'},                        -- and these are leased first
  delayed = {counter = 'queued', type = 'zset'},           -- by the time of their next try
  parked = {counter = 'queued', stale = 'stale_queued'},   -- until their robots.txt has come
  postponed = {counter = 'queued', length = 'postponed'},  -- see sitemaps.lua
  quarantine = {counter = 'queued'},                       -- they may be what kills workers
  for_browser = {counter = 'queued'},                      -- until a worker with a browser comes
  held_back = {counter = 'queued', length = 'held_back', type = 'hash'},  -- see redirects.lua
  -- These three are for login.lua: its own task, and the pages that wait for it.
  login = {counter = 'queued', needs = 'login'},
  rejected = {counter = 'queued', needs = 'login'},
  rejected_again = {counter = 'queued', needs = 'login'},
  rescan = {counter = 'queued', needs = 'rescan'},         -- see rescan.lua
  leases = {counter = 'in_flight', type = 'zset'},         -- "token task", by when they run out
  records = {counter = 'finished'},
  -- These two have what was found after max_pages was reached.
  reserve = {tally = 'skipped:max_pages', stale = 'stale_reserve', ahead = 'preferred_reserve'},
  preferred_reserve = {tally = 'skipped:max_pages'},
  excluded = {tally = 'skipped:exclude', length = 'excluded'},  -- see exclusions.lua
}

-- A task is stored as "kind url depth hops seeded tries losses parent": see Task in tasks.py.
function tasks.parse(task)
  local kind, url, depth, hops, seeded, tries, losses, parent =
    string.match(task, '^(%S+) (%S+) (%d+) (%d+) (%d) (%d+) (%d+) (%S+)$')
  return {
    kind = kind, url = url, depth = depth, hops = hops, seeded = seeded == '1', tries = tries,
    losses = losses, parent = parent,
  }
end

-- The links of a page share all fields but their URL, so that part is made once and kept.
function tasks.format(kind, url, fields)
  fields.text = fields.text or string.format(' %d %d %d %d %d %s', fields.depth, fields.hops,
    fields.seeded and 1 or 0, fields.tries or 0, fields.losses or 0, fields.parent)
  return kind .. ' ' .. url .. fields.text
end

function tasks.of_lease(lease)
  return string.sub(lease, string.find(lease, ' ', 1, true) + 1)
end

-- The counters go by how a task begins, since a check's kind is 'page:external' or 'page:asset'.
-- A caller that has a record but not its task passes one of these two to `move` instead.
local PAGE, CHECK = 'page ', 'page:'
tasks.PAGE, tasks.CHECK = PAGE, CHECK

function tasks.is_check(task)
  return string.sub(task, 1, 5) == CHECK
end

function tasks.gets_record(task)
  return string.sub(task, 1, 4) == 'page'
end

local function count(kind, place, change)
  if place.length then site[place.length] = site[place.length] + change end
  if place.tally then site.tally(place.tally, change) end
  if not place.counter then return end
  if kind ~= PAGE and kind ~= CHECK then
    site.other_tasks = site.other_tasks + change
    return
  end
  site.scheduled = site.scheduled + change
  if kind == CHECK then site.checks = site.checks + change end
  if place.counter == 'in_flight' then
    site.count_in_flight(change)
  else
    site[place.counter] = site[place.counter] + change
  end
end

local function url_of_page(task)
  return string.match(task, '^page (%S+)')
end

-- Notes a move in the index, and returns the place that the task is really to go to. Pages wait for
-- robots.txt and the like, so such tasks count as preferred.
local function note_move(task, to)
  local url, ahead = url_of_page(task), to and PLACES[to].ahead
  if not url then return not tasks.gets_record(task) and ahead or to end
  local entry = index.get(url)
  to = entry.is_preferred and ahead or to
  local has_waited = entry.place == 'queue' or entry.place == 'parked'
  if has_waited and to ~= 'queue' and to ~= 'parked' and request.limits.max_pages then
    site.remove_scored(key.displaceable, url)
  end
  index.update(url, {place = to or 'none', task = to and PLACES[to].stale and task or ''})
  return to
end

-- Moves a task that the caller has taken out of the place `from`. That is nil for a new task, as
-- `to` is for one that ends without a record.
--
-- `at` is its score in a sorted set, its field in a hash, or 'front' for the front of a list.
-- `entry` is stored in its stead: a lease, a record, or a redirect that is held back.
function tasks.move(task, from, to, at, entry)
  local kind = string.sub(task, 1, 5)
  if from then count(kind, PLACES[from], -1) end
  if from == 'records' then site.withdrawn = site.withdrawn + 1 end
  if index.is_kept then to = note_move(task, to) end
  if kind == 'login' and to and to ~= 'leases' then to = 'login' end  -- wherever a page would go
  if site.rescan and to and to ~= 'leases' and string.find(task, '^rescan ') then to = 'rescan' end
  if not to then return end

  local place = PLACES[to]
  count(kind, place, 1)
  if not at then
    site.append(key[to], entry or task)
  elseif place.type == 'zset' then
    site.add_scored(key[to], at, entry or task)
  elseif place.type == 'hash' then
    call('HSET', key[to], at, entry)
  else
    call('LPUSH', key[to], entry or task)
  end
end

-- Takes a page out of the middle of its list, and returns it. The caller must `move` it.
--
-- To search the list would take as long as that is. So the entry stays, and is stale from then on:
-- it is dropped when it comes up, since the index says that its page is elsewhere.
function tasks.pull(url)
  local entry = index.get(url)
  local counter = PLACES[entry.place].stale
  site[counter] = site[counter] + 1
  return entry.task
end

-- Adds to `live` those of the entries that are not stale. They have been taken from that place.
function tasks.keep_live(place, entries, live)
  local counter, urls = PLACES[place].stale, {}
  for _, task in ipairs(entries) do urls[#urls + 1] = url_of_page(task) end
  index.load(urls)
  for _, task in ipairs(entries) do
    local url = counter and site[counter] > 0 and url_of_page(task)
    local entry = url and index.get(url)
    if entry and not (entry.place == place and entry.task == task) then
      site[counter] = site[counter] - 1
    else
      live[#live + 1] = task
      if entry then entry.task = '' end  -- so that a second entry for it is stale
    end
  end
  return live
end

-- Gives up after a batch of stale entries, and then sets `tasks.has_met_stale_run`.
local function take_live(place, most)
  local live, popped = {}, 0
  while #live < most do
    local entries = call('LPOP', key[place], most - #live)
    if not entries then break end
    tasks.keep_live(place, entries, live)
    popped = popped + #entries
    if popped - #live >= BATCH then
      tasks.has_met_stale_run = true
      break
    end
  end
  return live
end

-- Takes up to so many tasks from the front of a place. The caller must `move` each.
function tasks.take(place, most)
  site.flush()
  if index.is_kept and not PLACES[place].type then return take_live(place, most) end
  if PLACES[place].type ~= 'zset' then return call('LPOP', key[place], most) or {} end
  local taken = call('ZRANGE', key[place], 0, most - 1)
  call_with_all('ZREM', key[place], taken)
  return taken
end

-- How many pages max_pages keeps out.
function tasks.in_reserve()
  site.flush()
  local preferred = index.is_kept and call('LLEN', key.preferred_reserve) or 0
  return call('LLEN', key.reserve) - site.stale_reserve + preferred
end

-- The names of the places where scheduled tasks wait for a lease.
function tasks.waiting_places()
  local names = {}
  for name, place in pairs(PLACES) do
    local is_used = (name ~= 'preferred' or index.is_kept)
      and (not place.needs or site[place.needs])
    if is_used and place.counter == 'queued' then names[#names + 1] = name end
  end
  return names
end

-- True if the places hold other numbers of tasks than the counters say.
function tasks.are_lost()
  local sizes = {list = 'LLEN', zset = 'ZCARD', hash = 'HLEN'}
  local present = call('ZCARD', key.leases) - site.stale_queued
  for _, name in ipairs(tasks.waiting_places()) do
    present = present + call(sizes[PLACES[name].type or 'list'], key[name])
  end
  return present ~= site.queued + site.other_tasks + site.in_flight()
end

return tasks
