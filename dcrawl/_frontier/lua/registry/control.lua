-- control: start, pause, resume, cancel or begin to delete a crawl; with no command, only look.
--
-- Out:  the crawl as it then is. A command that does not apply to its state changes nothing.

--include registry/state

local MOVES = {
  start = {from = 'seeding', to = 'running'},
  pause = {from = 'running', to = 'paused'},
  resume = {from = 'paused', to = 'running'},
}

local crawl = find(request.name, request.id)
if not crawl then return describe(nil) end

local move = MOVES[request.command or '']
if move and crawl.state == move.from then
  call('SREM', key.live, '')  -- a write that a full Redis lets through, and with it the rest
  update(crawl, {state = move.to})
  wake_all()
elseif request.command == 'cancel' and is_live(crawl) then
  end_crawl(crawl, 'cancelled')
elseif request.command == 'delete' then
  end_crawl(crawl, 'deleting')
end
return describe(crawl)
