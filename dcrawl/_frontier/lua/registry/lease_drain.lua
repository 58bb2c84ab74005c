-- Takes, renews or gives back the right to drain a crawl's content, which one reader has at a time.
--
-- In:   the reader's name, and for how many ms it wants the lease: 0 gives it back. To renew or give
--       back, `since` is when it took the lease.
-- Out:  a DrainLease (see registry.py): this reader's, or that of the one that stands in its way.
-- Guarantee: a reader that has been replaced learns so, even after the other one has left. A crawl
-- that has ended is not drained, so any number of readers can take its lease once it is free.

local crawls = require('crawls')

local crawl = crawls.find(request.name, request.id)
local held = crawl and crawl.drain_lease and cjson.decode(crawl.drain_lease)
local wanted = {reader = request.reader, since = request.since or now, deadline = now + request.ms}

if held and request.since and held.since > request.since then return crawl.drain_lease end
if held and not request.since and held.deadline > now and held.reader ~= request.reader then
  return crawl.drain_lease
end
if crawl and (crawls.is_live(crawl) or (held and held.since == request.since)) then
  crawls.allow_writes_even_if_full(crawl)
  crawls.update(crawl, {is_followed = 1, drain_lease = cjson.encode(wanted)})
end
return cjson.encode(wanted)
