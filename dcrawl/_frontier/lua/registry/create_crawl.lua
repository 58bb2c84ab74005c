-- Claims a name for a crawl that is about to be seeded.
--
-- Out:  the crawl that has the name now, whose id tells the caller if it is its own.
-- Guarantee: an existing crawl is left as it is. Safe to repeat.

local crawls = require('crawls')
local keys = require('keys')

local crawl = crawls.find(request.name)
if not crawl then
  call('SET', keys.format, request.format)
  for _, left_over in pairs((keys.of(request.name))) do call('UNLINK', left_over) end
  crawl = {}
  crawl.keys, crawl.index = keys.of(request.name, request.crawl_version)
  if crawl.keys.marker then call('SET', crawl.keys.marker, request.crawl_version) end
  crawls.update(crawl, {
    name = request.name, id = request.id, crawl_version = request.crawl_version,
    options = request.options, first_exclusions = request.first_exclusions, state = 'seeding',
    created = now, seeding_until = now + request.timeout, sites = 0, seeded = 0,
    spider = request.spider, pool = request.pool, reach = request.reach, expire = request.expire,
    calls_back = request.calls_back and 1,  -- it has an on_done
  })
  call('SADD', crawl.index.names, crawl.name)
  call('SADD', crawl.index.live, crawl.name)
end
return crawls.encode(crawl)
