-- summon: puts sites down for the crawl's next round. Safe to repeat.

--include registry/state

local crawl = find(request.name, request.id)
if crawl and crawl.state ~= 'deleting' then
  for _, site in ipairs(request.sites) do call('ZADD', keys_of(crawl.name).next_round, 0, site) end
end
return '{}'
