-- create: claims a name for a crawl that is about to be seeded.
--
-- Out:  the crawl that has the name now, whose id tells the caller if it is its own.
-- Guarantee: an existing crawl is left as it is. Safe to repeat.

--include registry/state

local crawl = find(request.name)
if not crawl then
  crawl = {name = request.name}
  call('SET', key.format, request.format)
  for _, left_over in pairs(keys_of(crawl.name)) do call('UNLINK', left_over) end
  update(crawl, {
    name = request.name, id = request.id, options = request.options, state = 'seeding',
    created = now, seeding_until = now + request.patience, sites = 0, seeded = 0,
    calls_back = request.calls_back and 1,
  })
  call('SADD', key.names, crawl.name)
  call('SADD', key.live, crawl.name)
end
return describe(crawl)
