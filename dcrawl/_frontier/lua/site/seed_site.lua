-- Creates a site and gives it URLs at depth 0, in one part or several.
--
-- In:   the links, and whether this part is the last; ARGV[2] is the SiteSpec.
-- Guarantee: safe to repeat. No worker can lease from the site, or end it, before the last part.

local cookies = require('cookies')
local key = require('keys')
local links = require('links')
local robots = require('robots')
local site = require('site')
local sitemaps = require('sitemaps')

if not site.state then
  site.create('seeding', ARGV[2])
  if request.cookies then cookies.change(request.cookies) end
end
if site.state == 'seeding' then
  call('RPUSH', key.seeds, request.links)
  links.offer(request.links, {depth = 0, hops = 0, seeded = true, parent = '-'})
  sitemaps.claim(request.sitemaps)
  -- robots.txt lists the sitemaps, and a resumed crawl may have no page left that needs it.
  if not request.limits.ignore_robots and request.limits.sitemaps then
    for url in string.gmatch(request.links, '%S+ (%S+)') do robots.ensure(url) end
  end
  if request.last and site.state == 'seeding' then site.state = 'running' end
  site.save()
end
return '{}'
