-- Puts sites on the agenda in a new generation, and opens their crawl again if it has run out.
--
-- A generation is the crawl's revision at that moment. A site leaves the agenda only when it is
-- reported done in its latest one, so a late report cannot end it. A site that has not begun that
-- generation is named to whoever reports it (see claim_sites.lua), so the caller may die at once.
--
-- In:   the sites, and whether each `has_seeds` from here on; any fields that change with them, if
--       the options are still those `before`; and whether only a crawl that `is_live` will do.
-- Out:  the crawl as it then is, with `has_reopened` unless nothing has changed.
-- Guarantee: safe to repeat.

local crawls = require('crawls')

local crawl = crawls.find(request.name, request.id)
if not crawl then return crawls.encode(nil) end

local is_open = crawls.is_live(crawl)
local may_open = crawls.has_run_out(crawl) and not request.is_live
if not (is_open or may_open) or (request.before or crawl.options) ~= crawl.options then
  return crawls.encode(crawl)
end

local changes = request.changes or {}
if not (is_open and crawl.purpose == 'retry') then changes.purpose = 'pages' end
crawls.revise(crawl, changes)
if may_open and #request.sites > 0 then crawls.run_again(crawl, {reopened = now}) end

local generations, agenda = {}, {}
for i, site in ipairs(request.sites) do
  generations[2 * i - 1], generations[2 * i] = site, crawl.version
  agenda[2 * i - 1], agenda[2 * i] = now, site
end
call_with_all('HSET', crawl.keys.generations, generations)
call_with_all('ZADD', crawl.keys.agenda, agenda)
crawls.update(crawl, {has_generations = 1})

if request.has_seeds then
  local seeded = {}
  for i, kind in ipairs(read_fields(crawl.keys.hosts, request.sites)) do
    if kind ~= 'seeded' then seeded[#seeded + 1], seeded[#seeded + 2] = request.sites[i], 'seeded' end
  end
  call_with_all('HSET', crawl.keys.hosts, seeded)
  crawls.update(crawl, {added = (crawl.added or 0) + #seeded / 2})
end
crawl.has_reopened = true
return crawls.encode(crawl)
