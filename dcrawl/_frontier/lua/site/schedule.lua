-- How a claimed URL gets into the queue: within max_pages, and after its origin's robots.txt.

--include site/errands

local function enqueue(page, is_urgent)
  local may_go = request.limits.ignore_robots or has_robots(string.match(page, ' (%l+://[^/]+)'))
  if may_go and is_urgent then
    call('LPUSH', key.queue, page)
  else
    push(may_go and key.queue or key.parked, page)
  end
end

local function schedule(page, is_urgent)
  local is_exempt = is_check(page)
  if is_exempt then site.checked = site.checked + 1 end
  if is_exempt or site.scheduled - site.checked < (request.limits.max_pages or math.huge) then
    site.scheduled, site.queued = site.scheduled + 1, site.queued + 1
    enqueue(page, is_urgent)
  else
    push(key.reserve, page)
    tally('skipped:max_pages', 1)
  end
end

-- A page that robots.txt turns out to forbid gives its place under max_pages to another.
local function unschedule(page)
  site.scheduled = site.scheduled - 1
  if is_check(page) then site.checked = site.checked - 1 end
  finish_pushing()
  local next_in_line = call('LPOP', key.reserve)
  if next_in_line then
    tally('skipped:max_pages', -1)
    schedule(next_in_line)
  end
end

-- Takes a record back, so that its URL can have another. Returns whether it was still there.
local function strike_out(position, outcome)
  finish_pushing()
  if call('LINDEX', key.records, position) == '' then return false end
  call('LSET', key.records, position, '')
  site.finished, site.struck = site.finished - 1, site.struck + 1
  tally(outcome, -1)
  return true
end

-- A retry may find that a URL which was only checked is a page after all.
local function forget_check(id)
  local position, outcome = string.match(call('HGET', key.checked, id) or '', '(%S+) (%S+)')
  if position and strike_out(position, outcome) then
    site.scheduled, site.checked = site.scheduled - 1, site.checked - 1
  end
end

local function unpark()
  if site.to_unpark == 0 then return end
  local count = math.min(site.to_unpark, CHORE_SIZE)
  site.to_unpark = site.to_unpark - count
  for _, page in ipairs(call('LPOP', key.parked, count) or {}) do enqueue(page) end
end
