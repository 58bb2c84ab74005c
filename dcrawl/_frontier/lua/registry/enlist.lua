-- enlist: lists sites that are about to be seeded, and shows that the submit is still alive.
--
-- Guarantee: a site is listed before it has a key, so `delete` finds whatever a dead submit left.
-- Safe to repeat.

--include registry/state

local crawl = find(request.name, request.id)
if crawl and crawl.state == 'seeding' then
  local keys = keys_of(crawl.name)
  update(crawl, {seeding_until = now + request.patience})
  for _, site in ipairs(request.sites) do
    -- Low scores, which are all due, keep the order of the seeds.
    if call('ZADD', keys.agenda, 'NX', crawl.sites, site) == 1 then
      crawl.sites = call('RPUSH', keys.sites, site)
      crawl.seeded = crawl.sites  -- only here: a resumed crawl goes on to list sites for checks
      call('HSET', keys.hosts, site, 'seeded')
    end
  end
  update(crawl, {sites = crawl.sites, seeded = crawl.seeded})
end
return describe(crawl)
