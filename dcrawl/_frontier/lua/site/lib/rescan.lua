-- Brings back the URLs that a site has kept out, once a limit is raised or its scope has grown.
--
-- A site remembers only the ids of most of them. Their text is in the records' links, so a worker
-- reads those again (see rescan.py). That waits until the site has nothing else to do, and no page
-- is leased meanwhile. `site.rescan` is the step that is under way, and each step is a leased task:
--
--     release   every URL without a record gives up its claim, as if it had never been found
--     offer     all links are offered again, under the present rules
--
-- Added seeds call for a third step, which also runs alone:
--
--     shorten   records to which there is a shorter path get that in `paths`, for readers to add
--
-- Guarantee: a step can be repeated from its start, and the site cannot end before the last one. If
-- that is given up, the URLs count as kept out again.

local follows = require('follows')
local index = require('index')
local key = require('keys')
local schedule = require('schedule')
local seen = require('seen')
local site = require('site')
local sitemaps = require('sitemaps')
local tasks = require('tasks')

local rescan = {}

local STEPS = {release = 0, offer = 1, shorten = 2}  -- the task's depth, as in rescan.py

function rescan.is_due()
  return site.rescan_due + site.paths_due > 0
end

local function count_skipped(reason)
  return site.tally_of('skipped:' .. reason)
end

-- Notes whether a raised limit calls for a rescan. A reserve that is still whole needs none.
function rescan.notice_raise()
  if request.limits.revision <= site.raise_revision then return end
  site.raise_revision = request.limits.revision
  local kept_out = schedule.has_room() and count_skipped('max_pages') or 0
  local lacks_pages = kept_out > tasks.in_reserve() or (kept_out > 0 and sitemaps.are_dropped())
  local is_deeper = (request.limits.depth_raises or 0) > site.depth_raises
  if lacks_pages or (is_deeper and count_skipped('max_depth') > 0) then site.rescan_due = 1 end
end

local function begin_step(step)
  site.rescan = step
  local fields = {depth = STEPS[step], hops = 0, parent = '-'}
  tasks.move(tasks.format('rescan', '-', fields), nil, 'rescan')
end

-- Drops a batch of the reserve of a site that has nothing else to do, and after the last begins the
-- rescan. The dropped pages still count as kept out. Returns whether it has begun.
function rescan.begin()
  if site.rescan_due == 0 then
    site.paths_due = 0
    begin_step('shorten')
    return true
  end
  for _, place in ipairs({'preferred_reserve', 'reserve'}) do
    for _, task in ipairs(tasks.take(place, BATCH)) do
      tasks.move(task, place, nil)
      site.tally('skipped:max_pages', 1)
    end
  end
  if tasks.in_reserve() > 0 then return false end
  site.rescan_due = 0
  begin_step('release')
  return true
end

-- True if pages have come since the rescan began, as added seeds do. Their claims must stay.
local function is_disturbed()
  return site.queued + tasks.in_reserve() > 0
end

local function leave_family(family)
  local size = tonumber(call('HGET', key.families, family)) or 0
  local budget = tonumber(string.match(family, '%d+$'))
  if budget > 0 then size = math.min(size, budget) end  -- it counts the excess too
  call('HSET', key.families, family, math.max(0, size - 1))
end

-- Takes in a Release commit.
function rescan.release(commit)
  if is_disturbed() then return end
  -- An empty hash would vanish, and be taken for lost.
  if call('EXISTS', key.depths) == 1 then site.set_field(key.depths, '-', 0) end
  for _, link in ipairs(commit.unrecorded) do
    if seen.release_keeping_set(link.id) and link.family then leave_family(link.family) end
    if link.first_id then
      seen.release_keeping_set(link.first_id)
      follows.forget(link.key)
    end
    site.remove_field(key.depths, link.id)
    if index.is_kept then index.remove(link.key) end
  end
  site.flush()
end

-- Takes in a Shorten commit.
function rescan.shorten(commit)
  for url, path in pairs(commit.paths) do site.set_field(key.paths, url, path) end
  site.has_paths = 1
end

-- Sets the counts for these skip reasons to zero, since the links that are to come restore them.
local function count_anew(reasons)
  local counts = {}
  for _, reason in ipairs(reasons) do
    counts[reason] = count_skipped(reason)
    site.tally('skipped:' .. reason, -counts[reason])
  end
  site.rescan_skips, site.depth_raises = cjson.encode(counts), request.limits.depth_raises or 0
end

-- Ends a rescan that has failed or run out of time. The next raise begins another.
function rescan.give_up()
  for reason, count in pairs(cjson.decode(site.rescan_skips or '{}')) do
    site.tally('skipped:' .. reason, count)
  end
  site.rescan, site.rescan_skips, site.rescan_due, site.depth_raises = false, false, 0, 0
  site.paths_due = 0
end

-- Takes in a FinishRescan commit.
function rescan.finish_step(task, commit)
  tasks.move(task, 'leases', nil)
  if commit.has_failed then
    rescan.give_up()
  elseif site.rescan == 'shorten' then
    site.rescan = false
    if commit.has_seed_redirects then site.rescan_due, site.paths_due = 1, 1 end
  elseif site.rescan == 'offer' then
    site.rescan, site.rescan_skips, site.lacks_edges = false, false, 0
    if site.forgotten + site.rescan_due == 0 then site.is_wider = 0 end
    if commit.sitemap_roots then sitemaps.read_again_later(commit.sitemap_roots) end
  elseif is_disturbed() then
    site.rescan, site.rescan_due = false, 1
  else
    count_anew(commit.reasons)
    begin_step('offer')
  end
end

return rescan
