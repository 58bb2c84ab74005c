-- lane: the turn that one chain of RQ jobs has reached. Given a later turn, moves on to it.

--include registry/state

local crawl = find(request.name, request.id)
if not crawl then return '0' end

local field = 'lane:' .. request.lane
if request.turn > tonumber(crawl[field] or 0) then update(crawl, {[field] = request.turn}) end
return tostring(crawl[field] or 0)
