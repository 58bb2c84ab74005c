-- A site that is done can be opened again, for a later round of its crawl (see the registry's
-- crawls.lua): to make the checks that were enqueued with it, or to retry what failed.
--
-- An entry of `failed` is "where tally task". For a page that failed, `where` is the position of
-- its record. For one whose robots.txt was unavailable, it is the id under which it was skipped.

local health = require('health')
local key = require('keys')
local login = require('login')
local records = require('records')
local robots = require('robots')
local schedule = require('schedule')
local seen = require('seen')
local site = require('site')
local sitemaps = require('sitemaps')

local rounds = {}

local RETRIED_AT_ONCE = 100  -- each is a walk into the middle of `records`

function rounds.begin()
  call('HSET', key.site, 'round', request.limits.round)  -- a write that a full Redis refuses
  site.state, site.round, site.round_start = 'running', request.limits.round, site.record_count()
  if request.limits.purpose ~= 'retry' then
    site.to_check = call('LLEN', key.checks)
    return
  end
  site.to_retry = call('LLEN', key.failed)
  if login.is_used then login.reset() end
  if site.to_retry + site.failed_sitemaps + robots.count_hiding_sitemaps() > 0 then
    sitemaps.retry_failed()
    site.note = false
    health.reset()
    robots.retry_unanswered()
  end
end

-- Opens the site again for checks to which others have led since it was done.
function rounds.take_late_checks()
  call('HSET', key.site, 'state', 'running')  -- a write that a full Redis refuses
  site.state = 'running'
end

-- Checks come after the pages, so they can leave those out.
local function schedule_check(page_id, reach, task)
  -- A public page must not be able to send the crawler to a private address.
  if reach == 'public' then site.reach = site.reach or reach end
  if page_id == '-' then  -- it goes on with cookies, and has its worker guard the address
    schedule.add(task)
  elseif not seen.is_claimed(page_id) then
    local is_barred = reach == 'public' and site.reach == 'private'
    if is_barred then site.tally('skipped:check_private', 1) else schedule.add(task) end
  end
end

-- Schedules a batch of checks. An entry is "page_id[,check_id] reach task". A URL can have one as
-- an asset and one as a link, and the first to claim its check_id counts.
function rounds.schedule_checks()
  local count = site.take_batch('to_check', BATCH)
  if count == 0 then return end
  for _, entry in ipairs(call('LPOP', key.checks, count) or {}) do
    local page_id, check_id, reach, task = string.match(entry, '^([^, ]+),?(%S*) (%S+) (.*)')
    if request.limits.only_assets and string.find(task, '^page:external') then
      site.append(key.checks, entry)
    elseif check_id == '' or seen.claim(check_id) then
      schedule_check(page_id, reach, task)
    end
  end
end

-- Schedules a batch of `failed` again: all of it in a retry, and otherwise only the skipped URLs,
-- when a robots.txt that was unavailable has answered.
function rounds.retry_failed()
  local counter = site.to_retry > 0 and 'to_retry' or 'to_unskip'
  local count = site.take_batch(counter, RETRIED_AT_ONCE)
  if count == 0 then return end
  for _, entry in ipairs(call('LPOP', key.failed, count) or {}) do
    local where, tally, task = string.match(entry, '^(%S+) (%S+) (.*)')
    local reason = string.match(tally, '^skipped:(.*)')
    if reason then
      seen.unskip(reason, where)
      schedule.add(task)
    elseif counter == 'to_unskip' then
      site.append(key.failed, entry)
    elseif records.withdraw(where, tally) then
      schedule.enqueue(task, 'records')
    end
  end
end

return rounds
