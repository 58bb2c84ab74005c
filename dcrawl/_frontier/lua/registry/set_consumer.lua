-- Adds a consumer to a crawl, or changes it. With no `consumer`, it removes the one of that name.
--
-- Out:  the CrawlEntry (see entries.py).
-- Guarantee: safe to repeat, and works on a full Redis, where a consumer is what makes room.

local crawls = require('crawls')

local crawl = crawls.find(request.name, request.id)
if crawl then
  local consumers = cjson.decode(crawl.consumers or '{}')
  consumers[request.consumer_name] = request.consumer
  crawls.allow_writes_even_if_full(crawl)
  local stored = next(consumers) and cjson.encode(consumers) or '{}'
  -- `is_followed` keeps workers from draining content that has been given to jobs.
  crawls.update(crawl, {consumers = stored, is_followed = 1})
  if request.forgets then crawls.update(crawl, {may_have_forgotten = 1}) end
end
return crawls.encode(crawl)
