-- Stores a part of the rows of the crawl's input with its first site: see seed_rows.py.
--
-- In:   the part's name; ARGV[2] is the part.
-- Guarantee: a site that has been erased stays so. Safe to repeat.

local key = require('keys')
local site = require('site')

if site.state and site.state ~= 'gone' then
  call('HSETNX', key.site, 'rows:' .. request.name, ARGV[2])
end
return '{}'
