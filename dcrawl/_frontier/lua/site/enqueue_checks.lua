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

-- The entries that are due come first in the list, and `to_check` counts them.
local function add(entry)
  if not request.are_due then return site.append(key.checks, entry) end
  call('LPUSH', key.checks, entry)
  site.to_check = site.to_check + 1
end

if not site.state and ARGV[2] then site.create('done', ARGV[2]) end
if site.state and site.state ~= 'gone' then
  for _, check in ipairs(request.checks) do
    local is_scheduled = check.entry_id and seen.is_claimed(check.check_id)
    if not is_scheduled and seen.claim(check.entry_id or check.check_id) then
      local ids = check.entry_id and check.page_id .. ',' .. check.check_id or check.page_id
      add(ids .. ' ' .. check.reach .. ' ' .. check.task)
    end
  end
  site.save()
end
return '{}'
