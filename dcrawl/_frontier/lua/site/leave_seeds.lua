-- Leaves seeds with a site, where they lie idle until it is reopened. A new site is created done.
--
-- In:   the SiteSpec as the caller believes it to be stored, if the site exists, and cookies for a
--       site that `is_new`. ARGV[2] is the SiteSpec with these seeds, and ARGV[3] a SeedPart.
-- Out:  the stored SiteSpec if it is another, and then nothing has changed. Otherwise ''.
-- Guarantee: safe to repeat, since a seed is claimed only once.

local cookies = require('cookies')
local key = require('keys')
local site = require('site')

if site.state == 'gone' then return '' end
local spec = site.state and call('HGET', key.site, 'extent')
if spec and spec ~= request.before and spec ~= ARGV[2] then return spec end

call('RPUSH', key.added, ARGV[3])
if not spec then
  site.create('done', ARGV[2])
elseif spec ~= ARGV[2] then
  call('HSET', key.site, 'extent', ARGV[2])
  site.rules_version = site.rules_version + 1
  if request.is_new then site.reach = false end  -- that was for checks
end
if request.cookies then cookies.change(request.cookies) end
site.save()
return ''
