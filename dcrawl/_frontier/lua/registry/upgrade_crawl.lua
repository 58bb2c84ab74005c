-- Raises a crawl's version, which takes it out of the reach of older workers (see keys.lua).
--
-- Out:  the id of an older worker that may be on the crawl, if there is one. Then nothing changes,
--       since that worker would go on by the old rules, and fail at its next call of the registry.
-- Guarantee: safe to repeat.

local crawls = require('crawls')
local keys = require('keys')

local TIME_TO_LEAVE_MS = 5000  -- that a worker has, once a crawl has ended

local function may_serve(worker)
  if type(worker.crawls) ~= 'table' then return true end
  for _, name in ipairs(worker.crawls) do
    if name == request.name then return true end
  end
  return false
end

local function older_worker()
  for id, text in pairs(read_hash(keys.workers)) do
    local alive_until, description = string.match(text, '^%d+ (%d+) (.*)')
    local worker = cjson.decode(description)
    local is_older = (worker.crawl_version or 1) < request.crawl_version
    if is_older and tonumber(alive_until) > now and may_serve(worker) then return id end
  end
end

local crawl = crawls.find(request.name, request.id)
if not crawl or tonumber(crawl.crawl_version or 1) >= request.crawl_version then return 'null' end

local is_listed = call('SISMEMBER', crawl.index.live, crawl.name) == 1
local worker = (is_listed or now < (crawl.ended or now) + TIME_TO_LEAVE_MS) and older_worker()
if worker then return cjson.encode(worker) end

crawls.allow_writes_even_if_full(crawl)  -- a follower that forgets may have come to make room
crawls.update(crawl, {crawl_version = request.crawl_version})
if not crawl.keys.marker then
  local own, index = keys.of(crawl.name, request.crawl_version)
  call('RENAME', crawl.keys.crawl, own.crawl)
  call('SET', own.marker, request.crawl_version)
  call('SMOVE', crawl.index.names, index.names, crawl.name)
  call('SMOVE', crawl.index.live, index.live, crawl.name)
end
return 'null'
