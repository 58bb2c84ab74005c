-- Moves one chain of RQ jobs on to the given turn, unless it is there or further already.
--
-- Out:  the turn that the chain has reached.

local crawls = require('crawls')

local crawl = crawls.find(request.name, request.id)
if not crawl then return '0' end

local field = 'lane:' .. request.lane
if request.turn > tonumber(crawl[field] or 0) then
  crawls.update(crawl, {[field] = request.turn})
end
return tostring(crawl[field] or 0)
