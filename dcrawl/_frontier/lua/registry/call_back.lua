-- call_back: under on_done, a crawl that has ended stays in `live` until its job is enqueued.
--
-- In:   whether the caller has enqueued it; if not, it asks for some ms in which to do so alone.
-- Out:  'yours', 'taken' or 'settled'.

--include registry/state

local crawl = find(request.name, request.id)
if not crawl or is_live(crawl) or call('SISMEMBER', key.live, crawl.name) == 0 then
  return '"settled"'
elseif request.enqueued then
  call('SREM', key.live, crawl.name)
  update(crawl, {calling_until = 0})
  return '"settled"'
elseif tonumber(crawl.calling_until or 0) > now then
  return '"taken"'
end
update(crawl, {calling_until = now + request.patience})
return '"yours"'
