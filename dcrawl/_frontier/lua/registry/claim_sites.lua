-- A worker reports on sites that it has left, and takes others from the crawl's agenda.
--
-- In:   SiteReports (see messages.py), how many sites it wants, and how few count as `few`.
-- Out:  the sites, how many are unfinished, and the ms until another is due. Also the reported
--       sites that the caller is to reopen, each with its generation: see reopen_sites.lua.
-- Guarantee: the crawl ends with its last site. A claimed site is only put off for a moment, never
-- removed, so a worker that dies strands nothing. Safe to repeat.

local crawls = require('crawls')

local CLAIM_MS = 1000

local crawl = crawls.find(request.name, request.id)
if not crawl or not crawls.is_live(crawl) then return '{}' end
local agenda, to_reopen = crawl.keys.agenda, {}

for _, report in ipairs(request.reports) do
  if report.state == 'running' then
    call('ZADD', agenda, 'XX', now + report.wait, report.site)
  elseif report.state == 'done' then
    local is_current = report.round >= tonumber(crawl.round or 0)
    local generation = crawl.has_generations and call('HGET', crawl.keys.generations, report.site)
    if report.generation < tonumber(generation or 0) then
      to_reopen[report.site] = generation
    elseif is_current and call('ZREM', agenda, report.site) == 1 then
      call('RPUSH', crawl.keys.finished, report.site)
    end
    if report.fetched > 0 and not crawl.reached then crawls.update(crawl, {reached = 1}) end
  else
    crawls.finish(crawl, 'failed', 'keys_lost')
    return '{}'
  end
end

if call('EXISTS', agenda) == 0 then crawls.begin_checks(crawl) end
local reply = {unfinished = call('ZCARD', agenda), revision = crawl.version}
reply.to_reopen = unless_empty(to_reopen)
if reply.unfinished == 0 then
  if crawl.reached then
    crawls.finish(crawl, 'done')
  else
    crawls.finish(crawl, 'failed', 'no_seed_fetched')
  end
elseif reply.unfinished <= request.few then
  reply.sites = call('ZRANGE', agenda, 0, -1)
else
  -- By rank, since fakeredis goes through a whole range of scores before it applies a limit.
  local count = math.min(request.count, call('ZCOUNT', agenda, 0, now))
  if count > 0 then reply.sites = call('ZRANGE', agenda, 0, count - 1) end
  for _, site in ipairs(reply.sites or {}) do call('ZADD', agenda, now + CLAIM_MS, site) end
  reply.wait = math.max(0, call('ZRANGE', agenda, 0, 0, 'WITHSCORES')[2] - now)
end
return cjson.encode(reply)
