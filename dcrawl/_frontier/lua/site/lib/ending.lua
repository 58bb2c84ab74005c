-- How a site ends: by running out of work, or by running out of time.

local index = require('index')
local jobs = require('jobs')
local key = require('keys')
local records = require('records')
local redirects = require('redirects')
local rescan = require('rescan')
local robots = require('robots')
local seeds = require('seeds')
local site = require('site')
local tasks = require('tasks')

local ending = {}

function ending.is_out_of_time()
  local is_current = (request.limits.round or 0) == site.round  -- a retry has a deadline of its own
  return is_current and request.limits.deadline and now >= request.limits.deadline
end

-- Skips a batch of what is still waiting at the deadline. Returns whether more may be left.
function ending.abandon_queue()
  redirects.end_all_chains()
  local unchecked = request.limits.only_assets and call('LLEN', key.checks) or site.to_check
  call('UNLINK', key.revisits, key.checks)
  site.tally('skipped:max_time', unchecked)
  site.to_check, site.to_retry, site.to_unskip, site.to_readmit = 0, 0, 0, 0
  site.revisits, site.to_unpark = 0, 0

  local room = 5 * BATCH
  for _, place in ipairs(tasks.waiting_places()) do
    for _, task in ipairs(room > 0 and place ~= 'held_back' and tasks.take(place, room) or {}) do
      tasks.move(task, place, nil)
      if tasks.gets_record(task) then
        site.tally('skipped:max_time', 1)
      elseif tasks.parse(task).kind == 'robots' then
        robots.abandon(tasks.parse(task).parent)
      end
      room = room - 1
    end
  end
  if room > 0 and (site.rescan or rescan.is_due()) then rescan.give_up() end
  return room == 0 or tasks.has_met_stale_run or site.to_seed > 0
end

-- True if the site has work that needs no request, of which each exchange does a batch.
function ending.has_batch_work()
  return site.revisits + site.to_check + site.to_retry + site.to_unskip + site.to_readmit
    + site.to_drain + (seeds.are_waiting and 0 or site.to_seed) > 0
end

-- The index refers to the lists and to the Follows, so all of them stay if a retry may come.
local function drop_index()
  local left_to_retry = call('EXISTS', key.failed, key.unanswered) + site.failed_sitemaps
  if left_to_retry + site.excluded > 0 then return end
  call('UNLINK', key.index, key.follows, key.queue, key.parked, key.reserve, key.preferred_reserve)
  site.has_index, site.follows, site.stale_queued, site.stale_reserve = 0, 0, 0, 0
end

function ending.is_idle()
  return site.queued + site.other_tasks == 0 and not ending.has_batch_work()
    and site.in_flight() == 0
end

function ending.end_if_no_work_is_left()
  if rescan.is_due() or site.to_seed + jobs.left() > 0 or site.state ~= 'running' then return end
  if not ending.is_idle() then return end
  site.flush()
  site.state = site.records_stored() == site.record_count() and 'done' or 'damaged'
  records.shrink_if_all_forgotten()
  if index.is_kept then
    call('UNLINK', key.last_tokens, key.earlier)
    drop_index()
  else
    call('UNLINK', key.last_tokens, key.reserve, key.earlier)
  end
end

return ending
