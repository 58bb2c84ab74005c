-- A worker says what became of a leased task. commits.py has a type for each action.
--
-- Guarantee: only the holder of a live lease changes anything, and only once. The lease is the
-- token check: a commit removes it, so a replayed or late commit finds none and is refused.

local bodies = require('bodies')
local cookies = require('cookies')
local exclusions = require('exclusions')
local follows = require('follows')
local health = require('health')
local index = require('index')
local key = require('keys')
local leases = require('leases')
local links = require('links')
local login = require('login')
local pace = require('pace')
local preference = require('preference')
local records = require('records')
local redirects = require('redirects')
local rescan = require('rescan')
local robots = require('robots')
local schedule = require('schedule')
local seen = require('seen')
local site = require('site')
local sitemaps = require('sitemaps')
local tasks = require('tasks')

-- Long enough for a worker to learn that the exclusions have changed.
local STALE_EXCLUSION_DELAY_MS = 250

-- The actions that end a lease. Each moves its task from 'leases'.
local actions = {}

function actions.finish_page(task, commit, payload, original, has_queued_target)
  if has_queued_target then return redirects.hold_back(task, commit, payload) end
  if site.held_back > 0 then redirects.end_chain(commit.source.url, commit.redirect) end
  records.store(task, 'leases', commit, payload, original)
end

function actions.finish_robots(task, commit, file)
  robots.store(commit, file)
  -- The request for robots.txt is the first that its Crawl-delay must follow.
  if commit.crawl_delay > 0 then pace.restart() end
  if commit.sitemaps then sitemaps.claim(commit.sitemaps) end
  tasks.move(task, 'leases', nil)
end

function actions.finish_sitemap(task, commit, listing)
  if listing ~= '' then call('HSET', key.listings, commit.source.url, listing) end
  if commit.retry_task then sitemaps.note_failure(commit.tally, commit.retry_task) end
  if commit.tally then site.tally(commit.tally, 1) end
  tasks.move(task, 'leases', nil)
end

function actions.skip_sitemap(task)
  tasks.move(task, 'leases', not sitemaps.are_needless() and 'postponed' or nil)
end

function actions.skip(task, commit)
  redirects.end_chain(tasks.parse(task).url)
  schedule.remove(task, nil)
  seen.skip(commit.reason, {commit.id})
  if commit.retry_task then
    site.append(key.failed, commit.id .. ' skipped:' .. commit.reason .. ' ' .. commit.retry_task)
  end
end

function actions.exclude(task, commit)
  if not exclusions.accept(commit.revision) then
    return tasks.move(task, 'leases', 'delayed', now + STALE_EXCLUSION_DELAY_MS)
  end
  redirects.end_chain(tasks.parse(task).url)
  schedule.remove(task, 'excluded')
end

function actions.requeue(task, commit)
  if commit.delay then
    tasks.move(commit.task or task, 'leases', 'delayed', now + commit.delay)
  else
    tasks.move(commit.task or task, 'leases', 'queue', 'front')
  end
end

function actions.hand_on(task)
  tasks.move(task, 'leases', nil)
end

function actions.await_browser(task)
  tasks.move(task, 'leases', 'for_browser')
end

actions.finish_login, actions.reject = login.finish, login.reject
actions.finish_rescan = rescan.finish_step

local function note_host(report, lease)
  if report.retry_after then pace.hold(now + report.retry_after) end
  if report.unrequested then pace.refund(lease) end
  health.note(report)
  if report.cookies then cookies.change(report.cookies) end
  site.reach = site.reach or report.reach or false
end

-- Removes the leases that the commits end. Returns, for each commit, whether it had its lease.
local function end_leases(commits)
  local is_held, had_lease, ended = leases.held_by(commits), {}, {}
  for i, commit in ipairs(commits) do
    had_lease[i] = is_held[commit.lease]
    -- Those with no entry in `actions`, such as 'add_links', leave the lease in place.
    if actions[commit.action] then
      ended[#ended + 1], is_held[commit.lease] = commit.lease, false
    end
  end
  call_with_all('ZREM', key.leases, ended)
  return had_lease
end

-- Takes a commit's links. Returns whether it is a redirect whose target has been queued by that.
local function take_links(commit, is_duplicate)
  local target, scheduled = commit.redirect and commit.redirect.target, site.scheduled
  if not (target and index.is_kept) then
    links.take(commit, is_duplicate)
    return target and site.scheduled > scheduled
  end
  -- The count does not tell here: the target may displace a page, and Follows may come with it.
  local entry = index.get(target)
  local is_new = not entry.place
  if index.get(commit.source.url).is_preferred then preference.give({target}) end
  links.take(commit, is_duplicate)
  local place = entry.place
  return is_new and (place == 'queue' or place == 'preferred' or place == 'parked')
end

local function apply(commit, payload)
  if login.is_used then login.note(commit) end
  if index.is_kept and follows.is_outdated(commit) then
    if commit.host then note_host(commit.host, commit.lease) end
    actions.requeue(tasks.of_lease(commit.lease), {})
    return 'refused'
  end
  local action = actions[commit.action]
  local original = commit.source and bodies.original_of(commit.source) or ''
  local is_duplicate = original ~= '' and request.limits.skip_duplicates
  if commit.unrecorded then rescan.release(commit) end
  if commit.paths then rescan.shorten(commit) end
  if commit.mark then seen.claim(commit.mark) end
  local has_queued_target = commit.source and take_links(commit, is_duplicate)
  if commit.host then note_host(commit.host, commit.lease) end
  if action then
    site.note = site.note or commit.note or false
    local task = tasks.of_lease(commit.lease)
    action(task, commit, payload, original, has_queued_target)
  end
  return is_duplicate and 'duplicate' or 'accepted'
end

-- Applies a worker's commits. Returns their acknowledgements: see Ack in commits.py.
return function(commits)
  local acks = {}
  bodies.look_up(commits)
  if index.is_kept then index.load_sources(commits) end
  for i, had_lease in ipairs(end_leases(commits)) do
    acks[i] = had_lease and apply(commits[i], ARGV[1 + i]) or 'refused'
  end
  return acks
end
