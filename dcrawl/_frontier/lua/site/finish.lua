-- How a site ends: by running out of work, by running out of time, or by losing keys.

--include site/state

local function size(command, name)
  return call(command, key[name])
end

-- Redis can lose keys one by one, to eviction or to a person. That must never pass for success.
local function has_lost_its_memory()
  if call('EXISTS', key.seen, key.in_flight) < 2 then return true end
  return site.queued > 0 and not request.limits.ignore_robots and call('EXISTS', key.robots) == 0
end

local function has_lost_tasks()
  local present = size('LLEN', 'queue') + size('ZCARD', 'delayed') + size('LLEN', 'parked')
    + size('LLEN', 'suspects') + size('ZCARD', 'leases')
  return present ~= site.queued + site.errands + size('GET', 'in_flight')
end

local function is_out_of_time()
  return request.limits.deadline and now >= request.limits.deadline
end

local function abandon_queue()
  call('UNLINK', key.queue, key.delayed, key.parked, key.suspects, key.revisits)
  tally('skipped:max_time', site.queued)
  site.scheduled = site.scheduled - site.queued
  site.queued, site.errands, site.revisits, site.to_unpark = 0, 0, 0, 0
end

local function finish_if_no_work_is_left()
  if site.queued + site.errands + site.revisits > 0 or size('GET', 'in_flight') ~= '0' then return end
  site.state = size('LLEN', 'records') == site.finished and 'done' or 'damaged'
  call('UNLINK', key.stamps, key.reserve)
end
