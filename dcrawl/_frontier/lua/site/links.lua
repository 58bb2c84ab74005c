-- How links are claimed. They come as one string, "id url id url ...", with their `source`:
-- the page that holds them, the clicks that they add (none for a redirect) and the hops so far.
--
-- Under max_depth a page may be found by a long path before its short one. So such a crawl keeps
-- each URL's best depth (`depths`) and each finished page's links (`edges`). A page whose depth
-- improves joins `revisits`, and its links are offered again from there, with no second request.

--include site/schedule

local CROWD = 10000

-- Those of the links that are new, or now reached by a shorter path, and are within the limit.
local function within_depth(ids, urls, depth)
  local limit = request.limits.max_depth
  local near_ids, near_urls, improved, revisits = {}, {}, {}, {}
  for first = 1, #ids, 1000 do
    local last = math.min(first + 999, #ids)
    for offset, known in ipairs(call('HMGET', key.depths, unpack(ids, first, last))) do
      local i, best = first + offset - 1, tonumber(known)
      if not best or depth < best then
        improved[#improved + 1] = ids[i]
        improved[#improved + 1] = depth
        if depth > limit then
          if not best then tally('skipped:max_depth', 1) end
        elseif best and best <= limit then
          revisits[#revisits + 1] = ids[i]
        else
          if best then tally('skipped:max_depth', -1) end
          near_ids[#near_ids + 1], near_urls[#near_urls + 1] = ids[i], urls[i]
        end
      end
    end
  end
  call_with_all('HSET', key.depths, improved)
  call_with_all('RPUSH', key.revisits, revisits)
  site.revisits = site.revisits + #revisits
  return near_ids, near_urls
end

-- The id of a URL in a calendar or the like is followed by its family, as ":key:budget". A family
-- with a budget of 0 is only suspect: it is never cut, but the user is told if it grows large.
local function is_within_budget(family, url)
  if not family then return true end
  local size = call('HINCRBY', key.families, family, 1)
  local budget = tonumber(string.match(family, '%d+$'))
  if budget == 0 and size == CROWD then site.crowded = url end
  if budget == 0 or size <= budget then return true end
  tally('skipped:endless', 1)
  return false
end

-- `from` has the links' depth, hops and seededness, and their parent's URL.
local function offer(links, from)
  local ids, urls, families = {}, {}, {}
  for id, family, url in string.gmatch(links, '([-%d]+)(%S*) (%S+)') do
    ids[#ids + 1], urls[#urls + 1] = id, url
    if family ~= '' then families[id] = family end
  end
  local count = #ids
  if request.limits.max_depth then ids, urls = within_depth(ids, urls, from.depth) end
  for i, id in ipairs(ids) do
    if claim(id) and is_within_budget(families[id], urls[i]) then
      if site.checked > 0 then forget_check(id) end
      site.deepest = math.max(site.deepest, from.depth)
      schedule(new_task('page', urls[i], from), tonumber(from.hops) > 0)
    end
  end
  return count
end

local function follow(links, source)
  local depth = source.depth
  if request.limits.max_depth then
    depth = tonumber(call('HGET', key.depths, source.id)) or depth
    if depth > 0 then
      local edges = call('HGET', key.edges, source.id) or ''
      if edges == '' then edges = source.clicks .. ' ' .. source.hops .. ' ' .. source.url end
      call('HSET', key.edges, source.id, edges .. ' ' .. links)
    end
  end
  offer(links, {
    depth = depth + source.clicks, hops = source.hops, seeded = source.seeded, url = source.url,
  })
end

local function revisit()
  local budget = CHORE_SIZE
  while site.revisits > 0 and budget > 0 do
    local id = call('LPOP', key.revisits)
    site.revisits, budget = site.revisits - 1, budget - 1
    -- A page that has not finished has no edges yet, and will use its better depth when it does.
    local edges = id and call('HGET', key.edges, id)
    if edges and edges ~= '' then
      local clicks, hops, url, links = string.match(edges, '^(%d+) (%d+) (%S+) (.*)')
      local depth = call('HGET', key.depths, id) + clicks
      budget = budget - offer(links, {depth = depth, hops = hops, url = url})
    end
  end
end

-- URLs that a rule keeps out are claimed too, under ids of their own, so that each counts once.
local function count_skips(skips)
  for reason, ids in pairs(skips) do
    for _, id in ipairs(ids) do
      if claim(id) then tally('skipped:' .. reason, 1) end
    end
  end
end
