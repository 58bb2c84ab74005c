-- consign: a worker leaves links and assets with the site of their host, to be checked once all
-- pages are done. A host that has no site in the crawl gets one, which has nothing else to do.
--
-- In:   Checks (see messages.py); ARGV[2], if the site may be made, is its SiteSpec.
-- Guarantee: safe to repeat. The worker does this before it commits the page that holds them, so
-- none is lost with it, although the two sites may lie on different nodes.

--include site/seen

if not site.state and ARGV[2] then
  call('SET', key.in_flight, 0)
  call('HSET', key.site, 'extent', ARGV[2])
  site.state = 'done'
end
if site.state and site.state ~= 'gone' then
  for _, check in ipairs(request.checks) do
    if claim(check.claim) then
      push(key.checks, check.id .. ' ' .. check.from .. ' ' .. check.task)
    end
  end
  save()
end
return '{}'
