-- Giving tasks to a worker, and taking them back from one that is lost.
--
-- Guarantee: a task leaves the queue only into a lease, and a lease that is not renewed returns its
-- task. The host limiter is never exceeded.

local content = require('content')
local health = require('health')
local index = require('index')
local key = require('keys')
local limiter = require('limiter')
local login = require('login')
local pace = require('pace')
local preference = require('preference')
local site = require('site')
local tasks = require('tasks')

local leases = {}

-- A task that was lost with this many workers runs alone from then on, to show if it is the cause.
local LOSSES_UNTIL_QUARANTINE = 2

-- Returns a table that says, for the lease of each commit, whether it is still held. Nearly always
-- all of them are, and one command shows that: it renews them, and counts those that it has found.
function leases.held_by(commits)
  local renewals = {}
  local expiry = string.format('%d', now + request.lease_ms + 1)  -- CH needs a new score
  for i, commit in ipairs(commits) do
    renewals[2 * i - 1], renewals[2 * i] = expiry, commit.lease
  end
  local are_all_held = #commits > 1 and #commits <= BATCH
    and call('ZADD', key.leases, 'XX', 'CH', unpack(renewals)) == #commits

  local is_held = {}
  for _, commit in ipairs(commits) do
    is_held[commit.lease] = are_all_held or call('ZSCORE', key.leases, commit.lease) ~= false
  end
  return is_held
end

-- Takes back the leases of a reply that never reached its worker.
function leases.revoke(token)
  for _, lease in ipairs(call('ZRANGE', key.leases, 0, -1, 'REV')) do
    if string.sub(lease, 1, #token + 1) == token .. ' ' then
      call('ZREM', key.leases, lease)
      tasks.move(tasks.of_lease(lease), 'leases', 'queue', 'front')
    end
  end
end

function leases.reclaim_expired()
  for _, lease in ipairs(call('ZRANGEBYSCORE', key.leases, 0, now, 'LIMIT', 0, BATCH)) do
    call('ZREM', key.leases, lease)
    local lost = tasks.parse(tasks.of_lease(lease))
    lost.losses = lost.losses + 1
    local to = lost.losses < LOSSES_UNTIL_QUARANTINE and 'queue' or 'quarantine'
    tasks.move(tasks.format(lost.kind, lost.url, lost), 'leases', to, 'front')
  end
end

-- Queues the retries that are due. Returns the ms until the next one.
local function queue_due_retries()
  for _ = 1, BATCH do
    local first = call('ZRANGE', key.delayed, 0, 0, 'WITHSCORES')
    if #first == 0 then return math.huge end
    if tonumber(first[2]) > now then return first[2] - now end
    call('ZREM', key.delayed, first[1])
    -- While the host is in trouble a retry goes to the back, which saves the URL's few tries.
    tasks.move(first[1], 'delayed', 'queue', pace.backoff == 0 and 'front' or nil)
  end
  return 0
end

-- Takes one task from near either end of a queue. Reaching the middle of a long one is slow.
local function take_at_random(place)
  local span = math.min(call('LLEN', key[place]), 10 * BATCH)
  if span == 0 then return {} end
  local position = clock[2] % (2 * span) - span  -- the microseconds are random enough
  local task = call('LINDEX', key[place], position)
  call('LREM', key[place], position < 0 and -1 or 1, task)
  return index.is_kept and tasks.keep_live(place, {task}, {}) or {task}
end

local function is_sampling()
  if login.is_used and login.is_in_doubt() then return true end
  return health.is_failing() and not health.is_circuit_open()
end

local function take_from(place, room)
  if room == 0 then return {} end
  return is_sampling() and take_at_random(place) or tasks.take(place, room)
end

-- Takes preferred tasks and then ordinary ones. Also returns whether more are ready.
local function take_queued(room)
  if not index.is_kept then return take_from('queue', room), call('LLEN', key.queue) > 0 end
  -- A sample must show the whole site, of which the preferred pages may be the one broken part.
  local passes_over = is_sampling() and now % 2 == 0 and preference.ordinary_room(0) > 0
    and call('LLEN', key.queue) > 0
  local taken = take_from('preferred', passes_over and 0 or room)
  local allowed = preference.ordinary_room(#taken)
  local ordinary = take_from('queue', math.min(room - #taken, allowed))
  for _, task in ipairs(ordinary) do taken[#taken + 1] = task end
  local has_ordinary = allowed > #ordinary and call('LLEN', key.queue) > 0
  return taken, has_ordinary or call('LLEN', key.preferred) > 0
end

-- Takes up to `room` tasks for this worker. Returns them, and the place that they are from.
local function take(room, reply, may_have_quarantined)
  if site.rescan then
    local taken = room > 0 and tasks.take('rescan', 1) or {}
    if taken[1] then site.rescan_token = request.token end
    reply.has_work = call('LLEN', key.rescan) > 0
    return taken, 'rescan'
  end
  if login.is_used then
    local taken, from = login.take(room, reply)
    if taken then return taken, from end
  end
  if may_have_quarantined and call('LLEN', key.quarantine) > 0 then
    reply.has_work = true
    if room == 0 then return {} end
    reply.has_quarantined = true
    return request.is_idle and tasks.take('quarantine', 1) or {}, 'quarantine'
  end

  local taken = room > 0 and request.renders and tasks.take('for_browser', room) or {}
  local allowed = login.is_used and login.room() or math.huge
  local queued, has_queued = take_queued(#taken == 0 and math.min(room, allowed) or 0)
  has_queued = has_queued and allowed > #queued
  reply.has_work = has_queued or request.renders and call('LLEN', key.for_browser) > 0 or false
  if #taken > 0 then return taken, 'for_browser' end
  return queued, 'queue'
end

-- Gives the worker permits and leases, and tells it when to ask again.
function leases.grant(reply)
  local has_had_trouble = call('EXISTS', key.delayed, key.quarantine) > 0  -- most sites have not
  local next_retry = has_had_trouble and queue_due_retries() or math.huge
  site.flush()
  -- With the circuit open, tasks make no requests, so the limiter does not apply.
  local room = health.is_circuit_open() and request.want or limiter.room()
  -- Permits go first, since they are for requests that a leased page needs in order to finish.
  local permits_wanted = request.permits or 0
  reply.permits = math.min(room, permits_wanted)

  local granted = {}
  local is_pausing = health.is_away() and now < site.ask_at
  if not (content.is_full() or is_pausing) then
    room = room - reply.permits
    local taken, from = take(health.is_away() and math.min(room, 1) or room, reply, has_had_trouble)
    if health.is_away() and #taken > 0 then health.pause() end
    local expiry = tostring(now + request.lease_ms)
    for i, task in ipairs(taken) do
      granted[i] = request.token .. ' ' .. task
      tasks.move(task, from, 'leases', expiry, granted[i])
    end
    site.flush()
  end
  reply.leases = unless_empty(granted)
  reply.has_work = reply.has_work or reply.permits < permits_wanted

  local started = health.is_circuit_open() and 0 or #granted + reply.permits
  reply.wait = math.min(limiter.book(started, reply.has_work), next_retry)
  -- With only retries left, nothing can happen before the first of them.
  if next_retry < math.huge and not reply.has_work and not request.limits.dispatches_jobs
    and call('EXISTS', key.queue, key.preferred, key.quarantine, key.leases) == 0 then
    reply.wait = next_retry
  end
  if is_pausing and not reply.has_work then reply.wait = site.ask_at - now end
end

return leases
