-- How a claimed URL gets into the queue: within max_pages, and after its origin's robots.txt.

--include site/errands

local function enqueue(pages)
  local ready, waiting = {}, {}
  for _, page in ipairs(pages) do
    local may_go = request.limits.ignore_robots or has_robots(string.match(page, '%l+://[^/]+'))
    table.insert(may_go and ready or waiting, page)
  end
  call_with_all('RPUSH', key.queue, ready)
  call_with_all('RPUSH', key.parked, waiting)
end

local function schedule(pages)
  local room = (request.limits.max_pages or math.huge) - site.scheduled
  local within, beyond = {}, {}
  for i, page in ipairs(pages) do table.insert(i <= room and within or beyond, page) end
  site.scheduled = site.scheduled + #within
  site.queued = site.queued + #within
  enqueue(within)
  call_with_all('RPUSH', key.reserve, beyond)
  tally('skipped:max_pages', #beyond)
end

-- A page that robots.txt turns out to forbid gives its place under max_pages to another.
local function unschedule()
  site.scheduled = site.scheduled - 1
  local next_in_line = call('LPOP', key.reserve)
  if next_in_line then
    tally('skipped:max_pages', -1)
    schedule({next_in_line})
  end
end

local function unpark()
  if site.to_unpark == 0 then return end
  local count = math.min(site.to_unpark, CHORE_SIZE)
  site.to_unpark = site.to_unpark - count
  enqueue(call('LPOP', key.parked, count) or {})
end
