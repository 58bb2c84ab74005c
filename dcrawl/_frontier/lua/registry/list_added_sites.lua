-- Finds the sites that added seeds belong to, and lists those that are new.
--
-- In:   a SiteClaim for each (see registry.py).
-- Out:  a Placement for each, or null if the crawl is being deleted.
-- Guarantee: a site is listed before it has a key, so `delete` finds it. It counts as one with seeds
-- only after reopen_sites.lua. Of two adds that overlap, the second sees the first. Safe to repeat.

local crawls = require('crawls')

local crawl = crawls.find(request.name, request.id)
if not crawl or crawl.state == 'deleting' then return 'null' end
local hosts = crawl.keys.hosts

local function first_with_seeds(names)
  for _, name in ipairs(names) do
    local kind = call('HGET', hosts, name)
    if kind == 'seeded' or kind == 'adding' then return name end
  end
end

local function place(claim)
  local site = first_with_seeds(claim.names)
  local was_listed = site ~= nil
  if not site then
    site = claim.names[1]
    local inner = first_with_seeds(claim.inner)
    if inner then return {site = site, inner = inner} end
    if call('HSET', hosts, site, 'adding') == 1 then
      crawls.update(crawl, {sites = call('RPUSH', crawl.keys.sites, site)})
    end
  end
  if call('HGET', hosts, site) == 'seeded' then return {site = site} end
  return {site = site, is_new = true, was_listed = was_listed, twin = first_with_seeds({claim.twin})}
end

local placements = {}
for i, claim in ipairs(request.claims) do placements[i] = place(claim) end
return #placements > 0 and cjson.encode(placements) or '[]'
