-- A worker's one round trip for a site: it commits what it has finished, and leases more.
--
-- In:   an Exchange (see messages.py); ARGV[1 + n] is the payload of its nth commit.
-- Out:  a Reply.
-- Guarantee: safe to repeat. A worker keeps its token until it hears a reply, so a repeat is
-- recognised, and the leases of the lost reply go back to the queue.

local apply_commits = require('commit')
local cookies = require('cookies')
local ending = require('ending')
local exclusions = require('exclusions')
local follows = require('follows')
local health = require('health')
local jobs = require('jobs')
local key = require('keys')
local leases = require('leases')
local limiter = require('limiter')
local links = require('links')
local login = require('login')
local rescan = require('rescan')
local robots = require('robots')
local rounds = require('rounds')
local schedule = require('schedule')
local seeds = require('seeds')
local site = require('site')
local sitemaps = require('sitemaps')
local tasks = require('tasks')

-- A worker leaves out links that it has sent before. If Redis does not remember its previous
-- exchange, as after a failover, it may not remember those links either. Then this returns false.
local function check_token()
  local last = call('HGET', key.last_tokens, request.worker)
  if request.previous and last ~= request.previous and last ~= request.token then
    -- The links of a rescan are not kept for sending again, so its step starts over.
    if site.rescan and site.rescan_token then leases.revoke(site.rescan_token) end
    return false
  end
  call('HSET', key.last_tokens, request.worker, request.token)
  if last == request.token then leases.revoke(request.token) end
  return true
end

-- Moves tasks that were waiting for something into the queue, a batch of each kind.
local function refill_queue()
  robots.refresh()
  sitemaps.release()
  schedule.unpark()
  exclusions.readmit()
  links.revisit()
  rounds.schedule_checks()
  rounds.retry_failed()
  for _, origin in ipairs(request.origins or {}) do robots.ensure(origin) end
end

local function exchange(reply)
  if site.has_lost_keys() then
    site.state = 'damaged'
    return
  elseif not check_token() or (request.rules_version or 0) < site.rules_version then
    reply.is_rolled_back = true
    return
  end
  if request.brings_dictionary then
    call('HSETNX', key.site, 'dictionary', ARGV[#ARGV])
    site.dictionaries = 1
  end

  limiter.read()
  exclusions.catch_up()
  if request.limits.is_raised then
    rescan.notice_raise()
    if not ending.is_out_of_time() then schedule.admit_reserve() end
  end
  local acks = apply_commits(request.commits)
  reply.acks = unless_empty(acks)
  site.flush()
  if request.reclaim then leases.reclaim_expired() end
  seeds.take_added()

  if ending.is_out_of_time() then
    reply.wait, reply.is_out_of_time = limiter.book(0, false), true
    reply.needs_exchange = call('ZCARD', key.leases) == 0 and ending.abandon_queue()
  else
    refill_queue()
    local is_preparing = rescan.is_due() and ending.is_idle() and not rescan.begin()
    if login.is_used then login.advance() end
    leases.grant(reply)
    if site.follows > 0 and reply.leases then reply.follows = follows.of_leases(reply.leases) end
    if site.to_unpark > 0 or tasks.has_met_stale_run or is_preparing then reply.wait = 0 end
    reply.wait = math.min(reply.wait, math.max(0, (request.limits.deadline or math.huge) - now))
  end

  if request.limits.dispatches_jobs then jobs.dispatch(reply) end
  if not reply.is_out_of_time then reply.needs_exchange = ending.has_batch_work() end
  cookies.add_to(reply)
  ending.end_if_no_work_is_left()
  if #acks == 0 and not reply.leases and tasks.are_lost() then site.state = 'damaged' end
  if site.state ~= 'running' then limiter.remove_site() end
end

local reply = {}
local can_reopen = site.state == 'done' or site.state == 'running'
if can_reopen and (request.limits.round or 0) > site.round then rounds.begin() end
if site.state == 'done' and site.to_check > 0 then rounds.take_late_checks() end
if site.state == 'running' then
  exchange(reply)
  if login.is_used then login.conclude(reply) end
  site.save()
end
reply.state = site.state or 'gone'
reply.has_twin = site.twins > 0
reply.has_dictionary = site.dictionaries > 0
reply.reach = site.reach or nil
reply.robots_version = site.robots_version
reply.has_chain_cookies = site.has_chain_cookies > 0
reply.good_url = site.good_url or nil
reply.is_away = health.is_away()
reply.proxy_failure = site.proxy_failure or nil
reply.is_circuit_open = health.is_circuit_open()
reply.is_at_max_pages = request.limits.sitemaps and sitemaps.have_no_room() or nil
reply.fetched = site.fetched
reply.round = site.round
reply.generation = site.generation > 0 and site.generation or nil
reply.rules_version = site.rules_version > 0 and site.rules_version or nil
reply.backlog = site.content_added > 0 and {site.content_added, site.content_drained} or nil
return cjson.encode(reply)
