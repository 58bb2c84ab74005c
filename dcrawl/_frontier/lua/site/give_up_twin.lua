-- Keeps a site from adopting its www. twin, which is to be a site of its own.
--
-- Out:  false if it is too late for that.
-- Guarantee: it holds even if the site is only about to be created. Safe to repeat.

local site = require('site')

if site.twins > 0 then return 'false' end
if site.state ~= 'gone' and site.twin_is_apart == 0 then
  site.twin_is_apart, site.rules_version = 1, site.rules_version + 1
  site.save()
end
return 'true'
