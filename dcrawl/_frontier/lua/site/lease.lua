-- lease: a worker takes tasks.
--
-- In:   how many it wants, its token, and how long a lease lasts.
-- Out:  the leases, and the ms after which to ask again.
-- Guarantee: a task leaves the queue only into a lease, and a lease that is not renewed returns its
-- task. The host gate is never exceeded.

--include site/commit
--include site/gate

-- A task lost with this many workers runs alone from then on, so that the guilt is clear.
local LOSSES_UNTIL_SUSPECT = 2

local function revoke(lease)
  local task = task_of(lease)
  call('ZREM', key.leases, lease)
  take_out_of_flight(lease)
  count_as_queued(task)
  return task
end

-- The reply that carried these leases never arrived, so nobody is working on them.
local function revoke_unheard(token)
  for _, lease in ipairs(call('ZRANGE', key.leases, 0, -1, 'REV')) do
    if string.sub(lease, 1, #token + 1) == token .. ' ' then
      call('LPUSH', key.queue, revoke(lease))
    end
  end
end

local function reclaim_expired()
  for _, lease in ipairs(call('ZRANGEBYSCORE', key.leases, 0, now, 'LIMIT', 0, CHORE_SIZE)) do
    local head, losses, parent = string.match(revoke(lease), '^(.*) (%d+) (%S+)$')
    losses = losses + 1
    local list = losses < LOSSES_UNTIL_SUSPECT and key.queue or key.suspects
    call('LPUSH', list, head .. ' ' .. losses .. ' ' .. parent)
  end
end

-- Returns the ms until the next retry that is not yet due.
local function queue_due_retries()
  for _ = 1, CHORE_SIZE do
    local first = call('ZRANGE', key.delayed, 0, 0, 'WITHSCORES')
    if #first == 0 then return math.huge end
    if tonumber(first[2]) > now then return first[2] - now end
    call('ZREM', key.delayed, first[1])
    -- While the host is in trouble, a URL's few tries are better kept for later.
    call(pace.brake > 0 and 'RPUSH' or 'LPUSH', key.queue, first[1])
  end
  return 0
end

-- Near either end of a long queue, since reaching its middle would hold Redis up.
local function pop_from_anywhere()
  local reach = math.min(call('LLEN', key.queue), 10 * CHORE_SIZE)
  if reach == 0 then return {} end
  local index = clock[2] % (2 * reach) - reach  -- the microseconds are chance enough
  local task = call('LINDEX', key.queue, index)
  call('LREM', key.queue, index < 0 and -1 or 1, task)
  return {task}
end

local function grant(tasks)
  local leases, scored, deadline = {}, {}, tostring(now + request.lease_ms)
  for i, task in ipairs(tasks) do
    leases[i] = request.token .. ' ' .. task
    scored[2 * i - 1], scored[2 * i] = deadline, leases[i]
    if is_page(task) then
      call('INCR', key.in_flight)
      site.queued = site.queued - 1
    end
  end
  call_with_all('ZADD', key.leases, scored)
  return leases
end

-- Up to `room` tasks, and whether there are more for this worker.
local function next_tasks(room, reply)
  if request.holds_back or is_full_of_content() then return {}, false end
  if call('LLEN', key.suspects) > 0 then
    if room > 0 and request.idle then
      reply.alone = true
      return call('LPOP', key.suspects, 1), true
    end
    reply.come_idle = room > 0
    return {}, true
  end

  local tasks = {}
  if room > 0 and request.renders then tasks = call('LPOP', key.for_browser, room) or {} end
  if room > 0 and #tasks == 0 then
    local is_sampling = is_failing() and site.given_up == 0
    tasks = is_sampling and pop_from_anywhere() or call('LPOP', key.queue, room) or {}
  end
  local for_browser = request.renders and call('LLEN', key.for_browser) or 0
  return tasks, call('LLEN', key.queue) + for_browser > 0
end

local function lease(reply)
  local next_retry = queue_due_retries()
  -- The tasks of a site that was given up are only recorded, so they need not pass the gate.
  local room = site.given_up > 0 and request.want or gate.room()
  -- A page in a browser makes requests of its own. They go first, so that it can finish.
  local permits_wanted = request.permits or 0
  reply.permits = math.min(room, permits_wanted)
  local tasks, has_more = next_tasks(room - reply.permits, reply)
  reply.leases = unless_empty(grant(tasks))
  reply.has_work = has_more or reply.permits < permits_wanted
  local started = site.given_up > 0 and 0 or #tasks + reply.permits
  reply.wait = math.min(gate.pass(started, reply.has_work), next_retry)
  -- With only retries left, nothing can happen before the first of them.
  if next_retry < math.huge and call('EXISTS', key.queue, key.suspects, key.leases) == 0
    and not reply.has_work and not request.limits.dispatches_jobs then
    reply.wait = next_retry
  end
end
