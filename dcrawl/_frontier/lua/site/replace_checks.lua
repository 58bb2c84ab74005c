-- Gives up the checks of URLs that another site has fetched as pages. This site was given them
-- before the other had seeds, as with a www. twin or a subdomain.
--
-- In:   for each URL, its ids as a page and as a check.
-- Out:  false if there is no such site.
-- Guarantee: safe to repeat. A check that has yet to be made is left out: see rounds.lua.

local records = require('records')
local seen = require('seen')
local site = require('site')

if site.state ~= 'running' and site.state ~= 'done' then return 'false' end
for _, ids in ipairs(request.ids) do
  if seen.claim(ids[1]) and seen.is_claimed(ids[2]) then records.replace_check(ids[1]) end
end
site.save()
return 'true'
