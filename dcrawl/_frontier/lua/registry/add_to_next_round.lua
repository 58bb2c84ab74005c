-- Adds sites to the crawl's next round.
--
-- Out:  false if the crawl is deleted, or being deleted.
-- Guarantee: safe to repeat.

local crawls = require('crawls')

local crawl = crawls.find(request.name, request.id)
if not crawl or crawl.state == 'deleting' then return 'false' end
for _, site in ipairs(request.sites) do call('ZADD', crawl.keys.next_round, 0, site) end
return 'true'
