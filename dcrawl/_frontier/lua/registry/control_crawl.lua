-- Starts, pauses, resumes, cancels, retries or begins to delete a crawl, or notes that its submit
-- has ended. With no command, it only reads the crawl.
--
-- In:   the command; with a retry, any fields that change with it.
-- Out:  the crawl as it then is. A command that does not apply to its state changes nothing.

local crawls = require('crawls')

local TRANSITIONS = {
  start = {from = 'seeding', to = 'running'},
  pause = {from = 'running', to = 'paused'},
  resume = {from = 'paused', to = 'running'},
}

local crawl = crawls.find(request.name, request.id)
if not crawl then return crawls.encode(nil) end

local transition = TRANSITIONS[request.command or '']
if transition and crawl.state == transition.from then
  crawls.allow_writes_even_if_full(crawl)
  local is_held = request.command == 'start' and tonumber(crawl.to_seed or 0) > 0
  local paused = request.command == 'pause' and now or nil
  crawls.end_pause(crawl)
  crawls.update(crawl, {state = transition.to, is_held = is_held and 1 or nil, paused = paused})
  crawls.wake_workers()
elseif request.command == 'end_submit' then
  call('HDEL', crawl.keys.crawl, 'is_held')
elseif request.command == 'cancel' and crawls.is_live(crawl) then
  crawls.finish(crawl, 'cancelled')
elseif request.command == 'retry' then
  if crawls.has_run_out(crawl) and crawls.begin_round(crawl, 'retry') then
    crawls.run_again(crawl, {retried = now})
    crawls.update(crawl, request.changes or {})
  end
elseif request.command == 'delete' then
  crawls.begin_delete(crawl)
end
return crawls.encode(crawl)
