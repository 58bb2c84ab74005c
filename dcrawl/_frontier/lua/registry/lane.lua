-- lane: one chain of RQ jobs. Tells which turn it has reached and who took that turn; given a
-- worker, first moves it on to that worker's turn, unless it is there already.

--include registry/state

local crawl = find(request.name, request.id)
if not crawl then return '{}' end

local field = 'lane:' .. request.lane
local turn, worker = string.match(crawl[field] or '0 ', '^(%d+) (.*)')
turn = tonumber(turn)
if request.worker and turn < request.turn then
  turn, worker = request.turn, request.worker
  update(crawl, {[field] = turn .. ' ' .. worker})
end
return cjson.encode({turn = turn, worker = worker})
