-- How a claimed URL gets into the queue: within max_pages, and after its origin's robots.txt.
--
-- A preferred page that finds no room takes the place of the newest ordinary one that was never
-- leased, which goes in reserve. Only a crawl with an index keeps those, in `displaceable`.

local index = require('index')
local key = require('keys')
local redirects = require('redirects')
local robots = require('robots')
local site = require('site')
local tasks = require('tasks')

local schedule = {}

-- Queues a page that has its place under max_pages. Its `url` saves parsing the task.
function schedule.enqueue(task, from, at, url)
  if request.limits.ignore_robots or robots.ensure(url or tasks.parse(task).url) then
    tasks.move(task, from, 'queue', at)
  else
    tasks.move(task, from, 'parked')
  end
end

-- Puts an ordinary page in reserve. Returns whether there was one.
local function displace()
  while true do
    site.flush()
    local url = call('ZPOPMAX', key.displaceable)[1]
    if not url then return false end
    local entry = index.get(url)
    if not entry.is_preferred then  -- as it may have become while it was parked
      redirects.end_chain(url)
      tasks.move(tasks.pull(url), entry.place, 'reserve', 'front')
      return true
    end
  end
end

-- Returns whether the page has room after all, and notes it if it may have to give that up.
local function compete(url, has_room)
  if index.get(url).is_preferred then return has_room or displace() end
  if has_room then site.add_scored(key.displaceable, site.claimed, url) end
  return has_room
end

function schedule.has_room()
  return site.scheduled - site.checks < (request.limits.max_pages or math.huge)
end

-- Queues a page and returns true, if max_pages has room for it. Otherwise it goes in reserve.
function schedule.add(task, from, at, url)
  local limit = request.limits.max_pages
  local has_room = not limit or schedule.has_room() or tasks.is_check(task)
  if limit and index.is_kept and not tasks.is_check(task) then
    has_room = compete(url or tasks.parse(task).url, has_room)
  end
  if has_room then schedule.enqueue(task, from, at, url) else tasks.move(task, from, 'reserve') end
  return has_room
end

-- Queues the first page of the reserve. Returns whether there was one.
local function admit_next()
  local next_in_line = index.is_kept and tasks.take('preferred_reserve', 1)[1]
  repeat
    local stale = site.stale_reserve
    next_in_line = next_in_line or tasks.take('reserve', 1)[1]
  until next_in_line or site.stale_reserve == stale
  return next_in_line and schedule.add(next_in_line, 'reserve')
end

-- Takes a leased page out of the crawl, and gives its place under max_pages to another.
function schedule.remove(task, to)
  tasks.move(task, 'leases', to)
  if request.limits.max_pages and not tasks.is_check(task) then admit_next() end
end

-- Gives the places that a raised max_pages has added to a batch of the reserve.
function schedule.admit_reserve()
  for _ = 1, BATCH do
    if not (schedule.has_room() and admit_next()) then return end
  end
end

-- Looks again at a batch of the pages that were waiting for a robots.txt.
function schedule.unpark()
  local count = site.take_batch('to_unpark', BATCH)
  if count == 0 then return end
  for _, task in ipairs(tasks.take('parked', count)) do schedule.enqueue(task, 'parked') end
end

return schedule
