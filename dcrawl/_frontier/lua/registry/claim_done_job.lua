-- Decides who enqueues the job for on_done. Until that is done, an ended crawl stays in `live`.
--
-- In:   whether the caller has enqueued it; if not, it asks for some ms in which to do so alone.
-- Out:  'yours', 'taken' or 'settled'.

local crawls = require('crawls')

local crawl = crawls.find(request.name, request.id)
if not crawl or crawls.is_live(crawl) or call('SISMEMBER', crawl.index.live, crawl.name) == 0 then
  return '"settled"'
elseif request.enqueued then
  call('SREM', crawl.index.live, crawl.name)
  crawls.update(crawl, {calling_until = 0})
  return '"settled"'
elseif tonumber(crawl.calling_until or 0) > now then
  return '"taken"'
end
crawls.update(crawl, {calling_until = now + request.timeout})
return '"yours"'
