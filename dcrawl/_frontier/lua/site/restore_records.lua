-- Loads what an earlier run recorded into a resumed crawl, before any worker sees that.
--
-- In:   commits without leases. First come all the records (FinishPage), and only then their links
--       (OfferAgain), so that no recorded page can be queued again. With `retries`, a page that
--       failed is queued instead of stored. With `is_handled`, the records get no handler jobs.
--       With `forgets`, they are only counted.
-- Guarantee: safe to repeat.

local bodies = require('bodies')
local key = require('keys')
local links = require('links')
local records = require('records')
local robots = require('robots')
local schedule = require('schedule')
local seen = require('seen')
local site = require('site')
local tasks = require('tasks')

local function restore_page(commit, payload)
  local source, limits = commit.source, request.limits
  if limits.max_depth then call('HSET', key.depths, source.id, source.depth) end
  if commit.family then links.count_in_family(commit.family, source.url) end
  if commit.mark then seen.claim(commit.mark) end
  site.deepest = math.max(site.deepest, source.depth)
  if limits.sitemaps and not limits.ignore_robots and commit.fetched then
    robots.ensure_for_sitemaps(source.url)
  end
  if request.retries and commit.retry_task then
    site.retries_file = 1
    records.count_refusal(commit)
    return schedule.enqueue(commit.retry_task)
  end
  site.note = site.note or commit.note or false
  records.store(tasks.PAGE, nil, commit, payload, bodies.original_of(source))
end

-- A site that is only there for checks is 'done' until their round.
if site.state == 'seeding' or site.state == 'done' then
  bodies.look_up(request.commits)
  for i, commit in ipairs(request.commits) do
    if commit.action ~= 'finish_page' then
      links.take(commit)
    elseif commit.check_id then
      if seen.claim(commit.check_id) then records.store(tasks.CHECK, nil, commit, ARGV[1 + i], '') end
    elseif seen.claim(commit.source.id) then
      restore_page(commit, ARGV[1 + i])
    end
  end
  if request.is_handled then site.dispatched = site.record_count() end
  if request.forgets then records.forget_before(site.record_count()) end
  site.save()
end
return '{}'
