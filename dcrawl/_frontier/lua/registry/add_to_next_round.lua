-- Adds sites to the crawl's next round. If they have checks that `are_due`, they also join the round
-- of checks that is under way.
--
-- Out:  false if the crawl is deleted, or being deleted.
-- Guarantee: safe to repeat. A late report may take such a site off the agenda before it has made
-- those checks. It then makes them in the next round, which otherwise finds nothing to do.

local crawls = require('crawls')

local crawl = crawls.find(request.name, request.id)
if not crawl or crawl.state == 'deleting' then return 'false' end
for _, site in ipairs(request.sites) do call('ZADD', crawl.keys.next_round, 0, site) end
if request.are_due and crawl.purpose == 'checks' and crawls.is_live(crawl) then
  for _, site in ipairs(request.sites) do call('ZADD', crawl.keys.agenda, now, site) end
end
return 'true'
