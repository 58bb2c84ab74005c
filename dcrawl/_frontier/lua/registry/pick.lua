-- pick: a worker reports on sites that it has left, and takes others from the crawl's agenda.
--
-- In:   reports (see messages.py), how many sites it wants, and how few count as `few`.
-- Out:  the sites, how many are unfinished, and the ms until another is due.
-- Guarantee: the crawl ends with its last site. A picked site is only put off for a moment, never
-- removed, so a worker that dies strands nothing. Safe to repeat.

--include registry/state

local PUT_OFF = 1000

local crawl = find(request.name, request.id)
if not crawl or not is_live(crawl) then return '{}' end
local agenda = keys_of(crawl.name).agenda

for _, report in ipairs(request.reports) do
  if report.state == 'running' then
    call('ZADD', agenda, 'XX', now + report.wait, report.site)
  elseif report.state == 'done' then
    local is_news = report.round >= tonumber(crawl.round or 0)
    if is_news and call('ZREM', agenda, report.site) == 1 then
      call('RPUSH', keys_of(crawl.name).finished, report.site)
    end
    if report.fetched > 0 and not crawl.reached then update(crawl, {reached = 1}) end
  else
    end_crawl(crawl, 'failed', 'keys_lost')
    return '{}'
  end
end

if call('EXISTS', agenda) == 0 then begin_round(crawl, 'checks') end
local unfinished, version = call('ZCARD', agenda), crawl.version
if unfinished == 0 then
  if crawl.reached then
    end_crawl(crawl, 'done')
  else
    end_crawl(crawl, 'failed', 'no_seed_fetched')
  end
  return '{}'
elseif unfinished <= request.few then
  local sites = call('ZRANGE', agenda, 0, -1)
  return cjson.encode({sites = sites, unfinished = unfinished, version = version})
end

local sites = {}
if request.count > 0 then
  sites = call('ZRANGEBYSCORE', agenda, 0, now, 'LIMIT', 0, request.count)
end
for _, site in ipairs(sites) do call('ZADD', agenda, now + PUT_OFF, site) end
local wait = math.max(0, call('ZRANGE', agenda, 0, 0, 'WITHSCORES')[2] - now)
return cjson.encode({
  sites = unless_empty(sites), unfinished = unfinished, version = version, wait = wait,
})
