-- seed: a coordinator creates a site and gives it URLs at depth 0, in one part or several.
--
-- In:   the links, and whether this part is the last; ARGV[2] is the site's Extent.
-- Guarantee: safe to repeat. No worker can lease from the site, or end it, before the last part.

--include site/links

if not site.state then
  call('SET', key.in_flight, 0)
  call('HSET', key.site, 'extent', ARGV[2])
  site.state = 'seeding'
end
if site.state == 'seeding' then
  call('RPUSH', key.seeds, request.links)
  offer(request.links, 0, 0, '-')
  if request.last then site.state = 'running' end
  save()
end
return '{}'
