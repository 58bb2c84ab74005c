-- A site that is done can be opened again, for a later round of its crawl (see registry/state.lua):
-- to make the checks that were consigned to it, or to retry what failed.

--include site/schedule

local REVIVED_AT_ONCE = 100  -- each is a walk into the middle of `records`

local function forget_troubles()
  site.troubles, site.given_up = 0, 0
  call('HDEL', key.site, 'note')
  site.note, stored.note = false, false
  for _, origin in ipairs(call('SMEMBERS', key.unanswered)) do
    call('HSET', key.robots, origin, '')
    ask_for_robots(origin)
  end
  call('UNLINK', key.unanswered)
  site.robots_version = site.robots_version + 1
end

local function begin_round()
  call('HSET', key.site, 'round', request.limits.round)  -- a write that a full Redis refuses
  site.state, site.round = 'running', request.limits.round
  site.round_start = site.finished + site.struck
  if request.limits.purpose == 'checks' then
    site.to_check = call('LLEN', key.checks)
  else
    site.to_revive = call('LLEN', key.failed)
    if site.to_revive > 0 then forget_troubles() end
  end
end

-- Checks come after the pages, and leave out those, so no URL gets two records.
local function release_checks()
  local count = math.min(site.to_check, CHORE_SIZE)
  if count == 0 then return end
  site.to_check = site.to_check - count
  for _, check in ipairs(call('LPOP', key.checks, count) or {}) do
    local id, from, task = string.match(check, '^(%S+) (%S+) (.*)')
    -- A public page must not be able to send the crawler to a private address.
    if from == 'public' then site.reach = site.reach or from end
    local is_new = not is_claimed(id)
    if is_new and from == 'public' and site.reach == 'private' then
      tally('skipped:check_private', 1)
    elseif is_new then
      schedule(task)
    end
  end
end

-- An entry of `failed` is "where tally task": the position of its record, which is struck out, or
-- else the id under which it was counted as skipped.
local function revive()
  local count = math.min(site.to_revive, REVIVED_AT_ONCE)
  if count == 0 then return end
  site.to_revive = site.to_revive - count
  for _, failure in ipairs(call('LPOP', key.failed, count) or {}) do
    local where, name, task = string.match(failure, '^(%S+) (%S+) (.*)')
    if string.find(name, '^skipped:') then
      tally(name, -1)
      unclaim(where)
      schedule(task)
    elseif strike_out(where, name) then
      site.queued = site.queued + 1
      enqueue(task)
    end
  end
end
