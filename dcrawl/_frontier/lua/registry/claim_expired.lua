-- Begins to delete a crawl whose --expire has run out, and leaves the rest to the caller.
--
-- In:   a crawl's name, or none for any crawl; for how many ms the caller has it to itself.
-- Out:  the crawl, or null if none is due. One with consumers is not being deleted yet: if they have
--       all its records, the caller asks again, and gives the crawl's `ended` as `consumed_end`.
-- Guarantee: a crawl that has been opened again is left alone. If the caller dies or leaves the
-- crawl, it is due again once those ms are over.

local crawls = require('crawls')
local keys = require('keys')

local function due_names()
  if not request.name then
    return call('ZRANGEBYSCORE', keys.expiring, '-inf', now, 'LIMIT', 0, BATCH)
  end
  local due_at = tonumber(call('ZSCORE', keys.expiring, request.name))
  return due_at and (due_at <= now or request.consumed_end) and {request.name} or {}
end

-- The crawl has been opened again, and may have ended with further records.
local checked = request.consumed_end and crawls.find(request.name)
if checked and tonumber(checked.ended) ~= request.consumed_end then return crawls.encode(nil) end

for _, name in ipairs(due_names()) do
  call('ZREM', keys.expiring, name)  -- first, as a full Redis lets this write through
  local crawl = crawls.find(name)
  if crawl and not crawls.is_live(crawl) then
    local awaits_done_job = call('SISMEMBER', crawl.index.live, name) == 1
    local is_consumed = request.consumed_end or (crawl.consumers or '{}') == '{}'
    if is_consumed and not awaits_done_job then crawls.begin_delete(crawl) end
    call('ZADD', keys.expiring, now + request.ms, name)
    if not awaits_done_job then return crawls.encode(crawl) end
  end
end
return crawls.encode(nil)
