-- commit: a worker says what became of a task.
--
-- In:   a result (see messages.py), and the record or robots.txt that goes with it.
-- Out:  whether it was accepted.
-- Guarantee: only the holder of a live lease changes anything, and only once. The lease is the
-- token check: removing it succeeds for one caller, so a replayed or late result is refused.

--include site/detours
--include site/health
--include site/cookies

local function take_out_of_flight(lease)
  if string.find(lease, '^%S+ page') then call('DECR', key.in_flight) end
end

local function count_as_queued(task)
  if is_page(task) then site.queued = site.queued + 1 end
end

local actions = {finish = finish_page}

function actions.drop(result)
  local task = task_of(result.lease)
  end_chain(string.match(task, ' (%S+)'))
  unschedule(task)
  if result.again then
    local reason, ids = next(result.skips)
    push(key.failed, ids[1] .. ' skipped:' .. reason .. ' ' .. result.again)
  end
end

function actions.defer(result)
  push(key.for_browser, result.task)
  count_as_queued(result.task)
end

function actions.retry(result)
  if result.delay then
    call('ZADD', key.delayed, now + result.delay, result.task)
  else
    call('LPUSH', key.queue, result.task)
  end
  count_as_queued(result.task)
end

function actions.close(result, payload)
  if result.robots then
    learn_robots(result.robots, payload)
    -- Its own request was the first that the delay should have followed.
    if result.robots.crawl_delay > 0 then pace.start_afresh() end
  end
  if result.source and payload ~= '' then call('HSET', key.listings, result.source.url, payload) end
  if result.sitemaps then
    claim_sitemaps(result.sitemaps.links, result.sitemaps.hops, result.sitemaps.parent)
  end
  count_tallies(result)
  site.errands = site.errands - 1
end

-- Also returns whether its links were taken, which lets the worker leave them out from now on.
local function commit(result, payload)
  -- A page keeps its lease while it sends parts ahead: very many links, or news of the host.
  local is_part = result.action == 'part'
  if is_part then
    if not call('ZSCORE', key.leases, result.lease) then return false end
  elseif call('ZREM', key.leases, result.lease) == 0 then
    return false
  end

  local original = original_of(result)
  local links_taken = original == '' or not request.limits.skip_duplicates
  local scheduled_before = site.scheduled
  if links_taken then take_links(result) end
  mind_health(result)
  if result.cookies then change_cookies(result.cookies) end
  site.reach = site.reach or result.reach or false
  if not is_part then
    site.note = site.note or result.note or false
    take_out_of_flight(result.lease)
    actions[result.action](result, payload, original, site.scheduled > scheduled_before)
  end
  return true, links_taken
end
