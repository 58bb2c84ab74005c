-- Lists sites that are about to be seeded, puts those that have been on the agenda, and shows that
-- the submit is still alive. A long list of seeds goes on like this while its crawl runs.
--
-- In:   the `sites` to list from position `first` on; how many of the listed ones are `ready`; how
--       many there will be in all; and the `timeout` of the submit, if it has one.
-- Out:  the crawl, with the number of its sites that no worker has been to.
-- Guarantee: a site is listed before it has a key, so `delete` finds whatever a dead submit left.
-- Once the crawl runs, it counts a site only when that is ready. Safe to repeat.

local crawls = require('crawls')

local crawl = crawls.find(request.name, request.id)
if not crawl or crawl.state == 'deleting' then return crawls.encode(crawl) end
local keys = crawl.keys

if request.timeout then
  crawls.update(crawl, {seeding_until = now + request.timeout})
else
  call('HDEL', keys.crawl, 'seeding_until')
end

if #request.sites > 0 and call('LLEN', keys.sites) == request.first then
  local hosts = {}
  for i, site in ipairs(request.sites) do hosts[2 * i - 1], hosts[2 * i] = site, 'seeded' end
  call_with_all('HSET', keys.hosts, hosts)
  call_with_all('RPUSH', keys.sites, request.sites)
end

local seeded = tonumber(crawl.seeded)
if request.ready > seeded then
  local agenda = {}
  for i, site in ipairs(call('LRANGE', keys.sites, seeded, request.ready - 1)) do
    -- Low scores, which are all due, keep the order of the seeds.
    agenda[2 * i - 1], agenda[2 * i] = seeded + i - 1, site
  end
  call_with_all('ZADD', keys.agenda, agenda)
  seeded = seeded + #agenda / 2
  crawls.update(crawl, {sites = seeded, seeded = seeded, to_seed = request.total - seeded})
end
crawl.unvisited = call('ZCOUNT', keys.agenda, 0, seeded)
return crawls.encode(crawl)
