-- How a claimed URL gets into the queue: within max_pages, and after its origin's robots.txt.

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

-- Queues a page and returns true, if max_pages has room for it. Otherwise it goes in reserve.
function schedule.add(task, from, at, url)
  local limit = request.limits.max_pages
  local has_room = not limit or site.scheduled - site.checks < limit or tasks.is_check(task)
  if has_room then schedule.enqueue(task, from, at, url) else tasks.move(task, from, 'reserve') end
  return has_room
end

-- Takes a leased page out of the crawl, and gives its place under max_pages to another.
function schedule.remove(task, to)
  tasks.move(task, 'leases', to)
  if not request.limits.max_pages or tasks.is_check(task) then return end
  for _, next_in_line in ipairs(tasks.take('reserve', 1)) do
    schedule.add(next_in_line, 'reserve')
  end
end

-- Looks again at a batch of the pages that were waiting for a robots.txt.
function schedule.unpark()
  local count = site.take_batch('to_unpark', BATCH)
  if count == 0 then return end
  for _, task in ipairs(tasks.take('parked', count)) do schedule.enqueue(task, 'parked') end
end

return schedule
