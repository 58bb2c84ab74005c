-- summon: puts sites down for the crawl's next round.
--
-- Out:  false if the crawl is deleted, or being so. Safe to repeat.

--include registry/state

local crawl = find(request.name, request.id)
if not crawl or crawl.state == 'deleting' then return 'false' end
for _, site in ipairs(request.sites) do call('ZADD', keys_of(crawl.name).next_round, 0, site) end
return 'true'
