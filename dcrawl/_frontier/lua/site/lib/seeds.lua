-- How seeds are claimed. They come in parts: see SeedPart in messages.py.
--
-- Those that are added to a crawl wait in `added`, and count only once their site is reopened. Each
-- exchange then takes a batch of them.

local key = require('keys')
local links = require('links')
local preference = require('preference')
local robots = require('robots')
local schedule = require('schedule')
local site = require('site')
local sitemaps = require('sitemaps')
local tasks = require('tasks')

local seeds = {}

function seeds.offer(part, are_claimed)
  local list = part.parent and key.led_seeds or key.seeds
  local is_repeat = site.generation > 0 and call('LPOS', list, part.links)  -- as of a weekly list
  if not is_repeat then call('RPUSH', list, part.links) end
  local is_late = site.generation > 0 and site.scheduled > site.checks
  if is_late and not (is_repeat or part.parent) then site.paths_due = 1 end
  local fields = {depth = 0, hops = part.hops or 0, seeded = true, parent = part.parent or '-'}
  if part.preferred then preference.give(part.preferred) end
  local count = links.offer(part.links, fields, nil, are_claimed)
  if part.sitemaps then sitemaps.claim(part.sitemaps) end
  for url, meta in pairs(part.metas or {}) do call('HSETNX', key.seed_metas, url, meta) end
  -- robots.txt lists the sitemaps, and a resumed crawl may have no page left that needs it.
  if not request.limits.ignore_robots and request.limits.sitemaps then
    for url in string.gmatch(part.links, '%S+ (%S+)') do robots.ensure(url) end
  end
  return count
end

-- A seed that must be public waits until the site's own pages have shown what the site is.
local function must_wait(part)
  return part.must_be_public and not site.reach and site.scheduled > site.finished
end

-- A wider scope may take in links that were skipped, and a seed may be among the URLs that an
-- earlier deadline has kept out. Both come back only by a rescan.
local function ask_for_rescan(part)
  if part.widens and site.finished > 0 then site.is_wider, site.rescan_due = 1, 1 end
  if not part.parent and site.tally_of('skipped:max_time') > 0 then site.rescan_due = 1 end
end

-- No exclusion holds for a seed, so one that `adjust` has had set aside comes back.
local function readmit(part)
  site.flush()
  local is_seed = {}
  for url in string.gmatch(part.links, '%S+ (%S+)') do is_seed[url] = true end
  for _, task in ipairs(call('LRANGE', key.excluded, 0, -1)) do
    local page = tasks.parse(task)
    if page.kind == 'page' and is_seed[page.url] then
      call('LREM', key.excluded, 1, task)
      page.seeded = true
      schedule.add(tasks.format('page', page.url, page), 'excluded')
    end
  end
end

function seeds.take_added()
  local budget = BATCH
  while site.to_seed > 0 and budget > 0 do
    local stored = call('LINDEX', key.added, 0)
    if not stored then site.state = 'damaged' end
    local part = stored and cjson.decode(stored)
    seeds.are_waiting = not part or must_wait(part)
    if seeds.are_waiting then return end

    call('LPOP', key.added)
    site.to_seed, site.has_added_seeds, budget = site.to_seed - 1, 1, budget - 1
    ask_for_rescan(part)
    if site.excluded > 0 and not part.parent then readmit(part) end
    if part.must_be_public then site.reach = site.reach or 'public' end
    if not (part.must_be_public and site.reach == 'private') then
      budget = budget - seeds.offer(part)
    end
  end
end

return seeds
