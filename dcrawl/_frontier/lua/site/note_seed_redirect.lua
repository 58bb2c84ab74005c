-- Notes where a seed has redirected to, under --follow-seed-redirects.
--
-- In:   the `url`, and either its SeedRedirect (see status.py) as JSON, or a `note` that says why
--       that is not followed. If the `target` is on this site, it inherits the URL's `meta`;
--       otherwise the site has `moved_to` another.
-- Guarantee: a site that has been erased stays so. Safe to repeat.

local key = require('keys')
local site = require('site')

if site.state and site.state ~= 'gone' then
  if request.redirect then
    call('HSET', key.seed_redirects, request.url, request.redirect)
    site.has_seed_redirects = 1
  end
  if request.meta then call('HSETNX', key.seed_metas, request.target, request.meta) end
  site.moved_to = site.moved_to or request.moved_to or false
  site.note = site.note or request.note or false
  site.save()
end
return '{}'
