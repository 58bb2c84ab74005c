-- How a site ends: by running out of work, by running out of time, or by losing keys.

--include site/detours
--include site/handover

local function size(command, name)
  return call(command, key[name])
end

local function has_lost_tasks()
  local present = size('LLEN', 'queue') + size('ZCARD', 'delayed') + size('LLEN', 'parked')
    + size('LLEN', 'suspects') + size('LLEN', 'postponed') + size('HLEN', 'held_back')
    + size('LLEN', 'for_browser') + size('ZCARD', 'leases')
  return present ~= site.queued + site.errands + size('GET', 'in_flight')
end

local function is_out_of_time()
  local is_current = (request.limits.round or 0) == site.round  -- a retry has a deadline of its own
  return is_current and request.limits.deadline and now >= request.limits.deadline
end

local function abandon_queue()
  end_all_chains()
  call('UNLINK', key.queue, key.postponed, key.delayed, key.parked, key.suspects, key.revisits)
  call('UNLINK', key.for_browser, key.checks)
  tally('skipped:max_time', site.queued + site.to_check)
  site.to_check, site.to_revive = 0, 0
  site.scheduled = site.scheduled - site.queued
  site.queued, site.errands, site.revisits, site.to_unpark, site.postponed = 0, 0, 0, 0, 0
end

-- What the site can do by itself, a little at each exchange.
local function chores()
  return site.revisits + site.to_check + site.to_revive + site.to_shed
end

local function finish_if_no_work_is_left()
  local to_do = site.queued + site.errands + chores() + left_to_hand_over()
  if to_do > 0 or size('GET', 'in_flight') ~= '0' or site.state ~= 'running' then return end
  finish_pushing()
  site.state = size('LLEN', 'records') == site.finished + site.struck and 'done' or 'damaged'
  call('UNLINK', key.stamps, key.reserve, key.earlier)
end
