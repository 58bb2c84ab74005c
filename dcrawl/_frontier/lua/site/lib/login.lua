-- A spider's login, which is a leased task: once before the site's first page, and again whenever
-- the session has ended. Each login that finishes starts a generation, and commits name the one
-- that their request was sent with. So what an older session brings back changes nothing.
--
-- A page that asks for a login is *rejected*. That may be the fault of the session's age, of the
-- login or of the page. To tell which, the rejected pages try the next session one at a time, before
-- anything else can use it up. If one gets in, the login works. If none does, it counts as a
-- failure, but the other pages go on, and only a run of rejections or the end calls for another.
--
--     phase      what is leased
--     nil        robots.txt, until there is a page to log in for
--     due        the login
--     trial      one rejected page at a time
--     valid      anything
--     last_try   the few pages that no login lets in, which then fail alone
--     failed     anything, and workers record it as failed without a request

local cookies = require('cookies')
local health = require('health')
local key = require('keys')
local site = require('site')
local tasks = require('tasks')

local login = {}

local MOST_FAILURES = 3  -- in a row
local LONG_RUN = 8       -- of rejections, with no page served between them
local LONGEST_PAUSE = 15000

local state = site.login and cjson.decode(site.login) or request.login_origin and {
  generation = 0,
  served = 0,     -- pages of this generation; `served_before` has those of the last
  failures = 0,
  run = 0,        -- rejections since a page was last served
  due_after = 0,  -- the run that calls for a login
  due_at = 0,     -- the end of the pause after a failure
  -- In a trial, `on_trial` is the place of its pages, `to_try` how many are left, and `trial` the
  -- lease of the present one. `away_since` is set while logins meet an outage.
}

if not state then return login end  -- so callers must check `is_used`
login.is_used = true
site.login = site.login or cjson.encode(state)  -- which `tasks` goes by

local function length(place)
  site.flush()
  return call('LLEN', key[place])
end

local function make_due(task)
  local origin = request.login_origin
  task = task or tasks.format('login', origin .. '/', {depth = 0, hops = 0, parent = origin})
  state.phase = 'due'
  tasks.move(task, nil, 'login')
end

local function start_afresh(phase)
  state.phase, state.failures, state.run, state.due_after, state.due_at = phase, 0, 0, 0, 0
  state.trial, state.failure, state.away_since = nil, nil, nil
end

local function has_only_rejected_pages()
  local others = site.queued + site.other_tasks - site.postponed - site.held_back
  local rejected = length('rejected') + length('rejected_again')
  return rejected > 0 and others == rejected and site.in_flight() == 0
end

-- Whether the last login met an outage, which is waited out for as long as --patience allows.
local function is_waiting_for_site()
  return state.away_since and now - state.away_since < request.limits.patience
end

-- Counts a failure and sets the pause after it. Returns whether there may be another login.
local function count_failure()
  if is_waiting_for_site() then
    local pause = math.min(math.floor((now - state.away_since) / 4), LONGEST_PAUSE)
    state.due_at = now + math.max(pause, request.login_pause)
  else
    state.failures = state.failures + 1
    state.due_at = now + request.login_pause * state.failures * state.failures
  end
  return state.failures < MOST_FAILURES
end

-- Commits

-- Takes in a FinishLogin commit.
function login.finish(task, commit)
  tasks.move(task, 'leases', nil)
  if state.phase ~= 'due' then return end
  state.away_since = commit.met_outage and site.reach and (state.away_since or now) or nil
  if commit.failure then
    if count_failure() then return make_due(task) end
    state.phase, state.failure = 'failed', commit.failure
    return
  end
  state.served_before, state.served = state.generation > 0 and state.served or nil, 0
  state.generation, state.headers = state.generation + 1, commit.headers
  call('UNLINK', key.cookies)
  cookies.change(commit.cookies or {})
  state.on_trial = length('rejected') > 0 and 'rejected' or 'rejected_again'
  state.phase, state.to_try = 'trial', length(state.on_trial)
  -- Another page goes first each time, since the first may be what ends the session.
  if state.to_try > 1 then call('RPOPLPUSH', key[state.on_trial], key[state.on_trial]) end
  if state.to_try == 0 then state.phase, state.failures = 'valid', 0 end
end

-- Takes in a Reject commit.
function login.reject(task, commit)
  local is_current = commit.login == state.generation
  if commit.lease == state.trial then
    state.trial, state.why = nil, commit.why
    return tasks.move(task, 'leases', 'rejected_again')
  end
  if state.phase == 'valid' and is_current then
    state.run = state.run + 1
    if state.run >= state.due_after then make_due() end
  end
  if not commit.task and (state.phase == 'due' or (state.phase == 'valid' and is_current)) then
    tasks.move(task, 'leases', 'rejected')
  else
    tasks.move(commit.task or task, 'leases', 'queue', 'front')
  end
end

-- Sees each commit before it is applied. A rejection's cookies could only spoil the session.
function login.note(commit)
  if (commit.login or 0) ~= state.generation or commit.action == 'reject' then
    if commit.redirect then commit.redirect.cookies = nil end
    -- An empty change still makes the worker drop its own copy of them.
    if commit.host and commit.host.cookies then commit.host.cookies = {} end
    return
  end
  if commit.action == 'finish_page' then state.served = state.served + 1 end
  if commit.fetched and state.phase == 'valid' then
    state.run, state.due_after = 0, math.min(state.due_after, LONG_RUN)
    state.failures = math.min(state.failures, 1)
  end
end

-- Phases

-- Returns the place that has a robots.txt at its front, if any, and whether other tasks are ready.
local function look_ahead()
  site.flush()
  for _, place in ipairs({'preferred', 'queue'}) do
    local first = call('LINDEX', key[place], 0)
    if first then return tasks.parse(first).kind == 'robots' and place or nil, true end
  end
  return nil, site.queued > length('parked')
end

local function begin()
  local robots_place, is_ready = look_ahead()
  if robots_place or not is_ready then return end
  -- Every login starts with these, and so goes as the first did.
  call('HSETNX', key.site, 'starting_cookies', table.concat(call('HVALS', key.cookies), '\n'))
  make_due()
end

local function pass_trial()
  start_afresh('valid')
  local waiting = tasks.take(state.on_trial, BATCH)
  for i = #waiting, 1, -1 do tasks.move(waiting[i], state.on_trial, 'queue', 'front') end
end

local function fail_trial()
  if count_failure() then
    state.phase, state.due_after = 'valid', state.run + LONG_RUN
    if is_waiting_for_site() then make_due() end
  elseif has_only_rejected_pages() and state.run < LONG_RUN
    and length('rejected_again') <= site.fetched then
    state.phase = 'last_try'
  else
    state.phase, state.failure = 'failed', 'pages still ask for a login after it: ' .. state.why
  end
end

local function takes_part()
  return request.login_origin and request.limits.purpose ~= 'checks'
end

-- Moves on to the next phase, if this one is over.
function login.advance()
  if not takes_part() then return end
  if health.is_circuit_open() then
    state.phase = 'failed'
  elseif not state.phase then
    begin()
  elseif state.phase == 'trial' and state.trial then
    if not call('ZSCORE', key.leases, state.trial) then pass_trial() end
  elseif state.phase == 'trial' and state.to_try == 0 then
    fail_trial()
  elseif state.phase == 'last_try' and length('rejected_again') == 0 then
    start_afresh('valid')
  end
  if state.phase == 'valid' and has_only_rejected_pages() then make_due() end
  for _, task in ipairs(state.phase == 'failed' and tasks.take('login', 1) or {}) do
    tasks.move(task, 'login', nil)
  end
end

-- Has a later round log in anew.
function login.reset()
  start_afresh(nil)
end

-- Leases

-- Returns the one place that tasks may be leased from, and how many: no place means any.
local function open_place()
  if state.phase == 'due' then return 'login', now >= state.due_at and length('login') or 0 end
  if state.phase == 'trial' then return state.on_trial, state.trial and 0 or 1 end
  if not state.phase then
    if length('quarantine') > 0 then return end  -- a robots.txt, which leases.lua hands out alone
    local robots_place = look_ahead()
    return robots_place or 'login', robots_place and 1 or 0
  end
  for _, place in ipairs(state.phase ~= 'valid' and {'rejected', 'rejected_again'} or {}) do
    if length(place) > 0 then return place, length(place) end
  end
end

-- Returns the tasks for this worker and their place, or nil if the login has no say in that.
function login.take(room, reply)
  if not takes_part() then return end
  local place, ready = open_place()
  if not place then return end
  local taken = math.min(room, ready) > 0 and tasks.take(place, math.min(room, ready)) or {}
  reply.has_work = ready > #taken or state.phase == 'failed'
  if state.phase == 'trial' and taken[1] then
    state.trial, state.to_try = request.token .. ' ' .. taken[1], state.to_try - 1
  end
  return taken, place
end

-- How many more pages may be leased. All that are open when the session ends are requested in vain,
-- so there are the fewer the nearer it is to the count at which the last session ended.
function login.room()
  if state.phase ~= 'valid' or not state.served_before or not takes_part() then return math.huge end
  return math.max(0, math.max(1, math.abs(state.served_before - state.served)) - site.in_flight())
end

-- True if the rejections may come from one closed stretch of the queue, so that it is best sampled.
function login.is_in_doubt()
  return state.phase == 'valid' and state.failures > 1
end

-- Adds a LoginState (see messages.py) to the reply, and keeps the state for the next script.
function login.conclude(reply)
  site.login = cjson.encode(state)
  reply.login = {
    generation = state.generation, headers = state.headers,
    failure = state.failure, is_last_try = state.phase == 'last_try',
  }
  if state.phase ~= 'due' then return end
  if reply.leases then reply.login.starting_cookies = call('HGET', key.site, 'starting_cookies') end
  if state.due_at > now then reply.wait = math.min(reply.wait or math.huge, state.due_at - now) end
end

-- Returns why it was given up, and since when it has been waiting for the site.
function login.trouble()
  return state.failure, state.phase == 'due' and state.away_since or nil
end

return login
