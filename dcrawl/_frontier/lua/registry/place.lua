-- place: finds the site that is to check URLs on a host. If there is none, it lists a new one.
--
-- In:   for each host, the names that its site may have, its own first.
-- Out:  for each, its site's name and whether that has seeds; or null if the crawl is over.
-- Guarantee: a site is listed before it has a key, so `delete` finds it. Safe to repeat.

--include registry/state

local crawl = find(request.name, request.id)
if not crawl or not is_live(crawl) then return 'null' end
local keys = keys_of(crawl.name)

local function site_for(names)
  for _, name in ipairs(names) do
    if call('HGET', keys.hosts, name) == 'seeded' then return {name, true} end
  end
  if call('HSETNX', keys.hosts, names[1], 'checked') == 1 then
    update(crawl, {sites = call('RPUSH', keys.sites, names[1])})
  end
  return {names[1], false}
end

local sites = {}
for i, names in ipairs(request.hosts) do sites[i] = site_for(names) end
return cjson.encode(sites)
