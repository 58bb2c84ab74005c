-- A worker leaves links and assets with the site of their host, to be checked once all pages are
-- done. A host that has no site in the crawl gets one, which has nothing else to do.
--
-- In:   PendingChecks (see messages.py), which `are_due` if the pages are done already; ARGV[2], if
--       the site may be created, is its SiteSpec.
-- Guarantee: safe to repeat. The worker does this before it commits the task that led to them, so
-- none is lost with the worker, although the two sites may lie on different nodes.

local key = require('keys')
local seen = require('seen')
local site = require('site')

if not site.state and ARGV[2] then site.create('done', ARGV[2]) end
if site.state and site.state ~= 'gone' then
  for _, check in ipairs(request.checks) do
    local ids = check.page_id
    if check.asset_id and string.find(check.task, '^page:asset') then
      seen.claim(check.asset_id)
    elseif check.asset_id then
      ids = ids .. ',' .. check.asset_id
    end
    if seen.claim(check.check_id) then
      site.append(key.checks, ids .. ' ' .. check.reach .. ' ' .. check.task)
    end
  end
  if request.are_due then
    site.flush()
    site.to_check = call('LLEN', key.checks)
  end
  site.save()
end
return '{}'
