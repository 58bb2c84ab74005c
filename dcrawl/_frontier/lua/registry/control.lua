-- control: start, pause, resume, cancel, retry or begin to delete a crawl, or note that a reader
-- drains its content. With no command, only look.
--
-- Out:  the crawl as it then is. A command that does not apply to its state changes nothing.

--include registry/state

local MOVES = {
  start = {from = 'seeding', to = 'running'},
  pause = {from = 'running', to = 'paused'},
  resume = {from = 'paused', to = 'running'},
}

-- A full Redis lets this write through, and with it the rest.
local function write_even_if_full()
  call('SREM', key.live, '')
end

local crawl = find(request.name, request.id)
if not crawl then return describe(nil) end

local move = MOVES[request.command or '']
if move and crawl.state == move.from then
  write_even_if_full()
  update(crawl, {state = move.to})
  wake_all()
elseif request.command == 'cancel' and is_live(crawl) then
  end_crawl(crawl, 'cancelled')
elseif request.command == 'retry' then
  local has_run_out = crawl.state == 'done' or crawl.reason == 'no_seed_fetched'
  if has_run_out and begin_round(crawl, 'retry') then
    call('HDEL', keys_of(crawl.name).crawl, 'ended', 'reason')
    crawl.ended, crawl.reason = nil, nil
    update(crawl, {state = 'running', retried = now})
    call('SADD', key.live, crawl.name)
  end
elseif request.command == 'follow' then
  write_even_if_full()
  update(crawl, {is_followed = 1})
elseif request.command == 'delete' then
  end_crawl(crawl, 'deleting')
end
return describe(crawl)
