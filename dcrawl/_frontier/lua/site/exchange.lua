-- exchange: a worker's one round trip, which commits what it has finished and leases more.
--
-- In:   an Exchange (see messages.py); ARGV[1 + n] is the payload of its nth result.
-- Out:  a Reply.
-- Guarantee: safe to repeat. A worker keeps its token until it hears a reply, so a repeat shows
-- itself, and the leases of the unheard reply go back to the queue.

--include site/lease
--include site/finish
--include site/rounds

local function exchange(reply)
  if has_lost_its_memory() then
    site.state = 'damaged'
    return
  end

  -- A worker leaves out links that it has sent before. If Redis does not remember its previous
  -- exchange, as after a failover, it may not remember those links either.
  local stamp = call('HGET', key.stamps, request.worker)
  if request.previous and stamp ~= request.previous and stamp ~= request.token then
    reply.forgotten = true
    return
  end
  call('HSET', key.stamps, request.worker, request.token)
  if stamp == request.token then revoke_unheard(request.token) end

  if request.brings_dictionary then
    call('HSETNX', key.site, 'dictionary', ARGV[#ARGV])
    site.dictionaries = 1
  end

  gate.read()
  local verdicts = {}
  for i, result in ipairs(request.results) do
    local accepted, links_taken = commit(result, ARGV[1 + i])
    verdicts[i] = links_taken and 'taken' or accepted and 'duplicate' or 'refused'
  end
  reply.verdicts = unless_empty(verdicts)
  finish_pushing()

  if request.reclaim then reclaim_expired() end
  if is_out_of_time() then
    reply.wait, reply.is_out_of_time = gate.pass(0, false), true
    if size('ZCARD', 'leases') == 0 then abandon_queue() end
  else
    refresh_robots()
    release_sitemaps()
    unpark()
    revisit()
    release_checks()
    revive()
    for _, origin in ipairs(request.origins or {}) do has_robots(origin) end
    finish_pushing()
    lease(reply)
    if site.to_unpark > 0 then reply.wait = 0 end
    reply.wait = math.min(reply.wait, math.max(0, (request.limits.deadline or math.huge) - now))
  end

  if request.limits.dispatches_jobs then
    finish_pushing()
    hand_over(reply)
  end
  reply.has_chores = chores() > 0 and not reply.is_out_of_time
  tell_of_cookies(reply)
  finish_if_no_work_is_left()
  if #verdicts == 0 and not reply.leases and has_lost_tasks() then site.state = 'damaged' end
  if site.state ~= 'running' then gate.dismiss_site() end
end

local reply = {}
local is_whole = site.state == 'done' or site.state == 'running'
if is_whole and (request.limits.round or 0) > site.round then begin_round() end
if site.state == 'running' then
  exchange(reply)
  save()
end
reply.state = site.state or 'gone'
reply.has_twin = site.twins > 0
reply.has_dictionary = site.dictionaries > 0
reply.reach = site.reach or nil
reply.robots_version = site.robots_version
reply.given_up = site.given_up > 0
reply.is_full = request.limits.sitemaps and call('EXISTS', key.reserve) == 1 or nil
reply.fetched = site.fetched
reply.round = site.round
reply.backlog = site.content_added > 0 and {site.content_added, site.content_drained} or nil
return cjson.encode(reply)
