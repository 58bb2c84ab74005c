-- Begins to delete a crawl whose --expire has run out, and leaves the rest to the caller.
--
-- In:   a crawl's name, or none for any crawl; for how many ms the caller has it to itself.
-- Out:  the crawl, or null if none is due.
-- Guarantee: a crawl that has been opened again is left alone. If the caller dies, the crawl is due
-- again once those ms are over.

local crawls = require('crawls')
local keys = require('keys')

local function due_names()
  if not request.name then
    return call('ZRANGEBYSCORE', keys.expiring, '-inf', now, 'LIMIT', 0, BATCH)
  end
  local due_at = tonumber(call('ZSCORE', keys.expiring, request.name))
  return due_at and due_at <= now and {request.name} or {}
end

for _, name in ipairs(due_names()) do
  call('ZREM', keys.expiring, name)  -- first, as a full Redis lets this write through
  local crawl = crawls.find(name)
  if crawl and not crawls.is_live(crawl) then
    local awaits_done_job = call('SISMEMBER', crawl.index.live, name) == 1
    if not awaits_done_job then crawls.begin_delete(crawl) end
    call('ZADD', keys.expiring, now + request.ms, name)
    if not awaits_done_job then return crawls.encode(crawl) end
  end
end
return crawls.encode(nil)
