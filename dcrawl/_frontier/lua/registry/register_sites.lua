-- Lists sites that are about to be seeded, and shows that the submit is still alive.
--
-- Guarantee: a site is listed before it has a key, so `delete` finds whatever a dead submit left.
-- Safe to repeat.

local crawls = require('crawls')

local crawl = crawls.find(request.name, request.id)
if crawl and crawl.state == 'seeding' then
  crawls.update(crawl, {seeding_until = now + request.timeout})
  for _, site in ipairs(request.sites) do
    -- Low scores, which are all due, keep the order of the seeds.
    if call('ZADD', crawl.keys.agenda, 'NX', crawl.sites, site) == 1 then
      crawl.sites = call('RPUSH', crawl.keys.sites, site)
      crawl.seeded = crawl.sites  -- only here: a resumed crawl goes on to list sites for checks
      call('HSET', crawl.keys.hosts, site, 'seeded')
    end
  end
  crawls.update(crawl, {sites = crawl.sites, seeded = crawl.seeded})
end
return crawls.encode(crawl)
