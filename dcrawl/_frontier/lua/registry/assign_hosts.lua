-- Finds the site that is to check the URLs of each host. If there is none, it lists a new one.
--
-- In:   for each host, the names that its site may have: see names_of_site in scope.py.
-- Out:  for each, its site's name and whether that has seeds; or null if the crawl is over.
-- Guarantee: a site is listed before it has a key, so `delete` finds it. Safe to repeat.

local crawls = require('crawls')

local crawl = crawls.find(request.name, request.id)
if not crawl or not crawls.is_live(crawl) then return 'null' end

local function site_for(names)
  for _, name in ipairs(names) do
    if call('HGET', crawl.keys.hosts, name) == 'seeded' then return {name, true} end
  end
  if call('HSETNX', crawl.keys.hosts, names[1], 'checked') == 1 then
    crawls.update(crawl, {sites = call('RPUSH', crawl.keys.sites, names[1])})
  end
  return {names[1], false}
end

local sites = {}
for i, names in ipairs(request.hosts) do sites[i] = site_for(names) end
return cjson.encode(sites)
