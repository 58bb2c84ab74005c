-- A worker leaves links and assets with the site of their host, to be checked once all pages are
-- done. A host that has no site in the crawl gets one, which has nothing else to do.
--
-- In:   Checks (see messages.py); ARGV[2], if the site may be created, is its SiteSpec.
-- Guarantee: safe to repeat. The worker does this before it commits the page that holds them, so
-- none is lost with the worker, although the two sites may lie on different nodes.

local key = require('keys')
local seen = require('seen')
local site = require('site')

if not site.state and ARGV[2] then site.create('done', ARGV[2]) end
if site.state and site.state ~= 'gone' then
  for _, check in ipairs(request.checks) do
    if seen.claim(check.check_id) then
      site.append(key.checks, check.page_id .. ' ' .. check.reach .. ' ' .. check.task)
    end
  end
  site.save()
end
return '{}'
