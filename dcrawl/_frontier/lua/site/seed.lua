-- seed: a coordinator creates a site and gives it URLs at depth 0, in one part or several.
--
-- In:   the links, and whether this part is the last; ARGV[2] is the site's SiteSpec.
-- Guarantee: safe to repeat. No worker can lease from the site, or end it, before the last part.

--include site/links
--include site/cookies

if not site.state then
  call('SET', key.in_flight, 0)
  call('HSET', key.site, 'extent', ARGV[2])
  site.state = 'seeding'
  if request.cookies then change_cookies(request.cookies) end
end
if site.state == 'seeding' then
  call('RPUSH', key.seeds, request.links)
  offer(request.links, {depth = 0, hops = 0, seeded = true, url = '-'})
  claim_sitemaps(request.sitemaps, 0, '-')
  -- A resumed crawl may have no page left to call for the robots.txt that lists its sitemaps.
  if not request.limits.ignore_robots and request.limits.sitemaps then
    for origin in string.gmatch(request.links, ' (%l+://[^/]+)') do has_robots(origin) end
  end
  if request.last and site.state == 'seeding' then site.state = 'running' end
  save()
end
return '{}'
