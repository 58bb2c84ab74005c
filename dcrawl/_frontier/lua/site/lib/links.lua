-- How links are claimed. They come as one string, "id url id url ...", with their `source`:
-- the page that holds them, the clicks that they add (none for a redirect) and the hops so far.
--
-- Under max_depth a page may be found by a long path before its short one. So such a crawl keeps
-- each URL's best depth (`depths`) and each finished page's links (`edges`). A page whose depth
-- improves joins `revisits`, and its links are offered again from there, with no second request.
-- A site that has ended and forgotten its records deletes `edges`. If a depth improves after that,
-- it takes a rescan to pass that on.

local exclusions = require('exclusions')
local follows = require('follows')
local index = require('index')
local key = require('keys')
local preference = require('preference')
local records = require('records')
local schedule = require('schedule')
local seen = require('seen')
local site = require('site')
local sitemaps = require('sitemaps')
local tasks = require('tasks')

local links = {}

-- The user is warned of a family with no budget once it has this many URLs.
local SUSPICIOUS_FAMILY_SIZE = 10000

local LONGEST_URL_IN_EDGES = 80

-- Notes the links' depth. Returns those that are within the limit and may be unclaimed.
local function within_depth(ids, urls, families, depth)
  local limit = request.limits.max_depth
  local near_ids, near_urls, improved, revisits = {}, {}, {}, {}
  for i, known in ipairs(read_fields(key.depths, ids)) do
    local best = tonumber(known)
    local was_near, is_near = best and best <= limit, depth <= limit
    if not best or depth < best then
      improved[#improved + 1] = ids[i]
      improved[#improved + 1] = depth
      if was_near then
        revisits[#revisits + 1] = ids[i]
      elseif best and is_near then
        site.tally('skipped:max_depth', -1)
      elseif not best and not is_near then
        site.tally('skipped:max_depth', 1)
      end
    end
    -- A sitemap's entry, at depth 0, or a Follow may claim a URL that was over its family's budget.
    local may_be_follow = index.is_kept and site.over_budget > 0 and not families[ids[i]]
    if is_near and (not was_near or depth == 0 or may_be_follow) then
      near_ids[#near_ids + 1], near_urls[#near_urls + 1] = ids[i], urls[i]
    end
  end
  call_with_all('HSET', key.depths, improved)
  call_with_all('RPUSH', key.revisits, revisits)
  site.revisits = site.revisits + #revisits
  return near_ids, near_urls
end

-- The id under which a URL counts as over budget. Lua cannot hash, so it is the negated id.
local function over_budget_id(id)
  return string.sub(id, 1, 1) == '-' and string.sub(id, 2) or '-' .. id
end

-- Counts a URL against its family, which is ":key:budget". Returns whether it is within the budget.
function links.count_in_family(family, url)
  local size = call('HINCRBY', key.families, family, 1)
  local budget = tonumber(string.match(family, '%d+$'))
  if budget == 0 and size == SUSPICIOUS_FAMILY_SIZE then site.crowded = url end
  return budget == 0 or size <= budget
end

-- Checks a URL that has just been claimed. One past its family's budget gives up its claim, since a
-- sitemap may yet list it, and then it has no family.
local function is_within_budget(id, url, family)
  if family and not links.count_in_family(family, url) then
    seen.release(id)
    site.over_budget = site.over_budget + seen.skip('endless', {over_budget_id(id)})
    return false
  end
  local may_have_been_over = site.over_budget > 0 and (not family or site.rescan)
  if may_have_been_over and seen.unskip('endless', over_budget_id(id)) then
    site.over_budget = site.over_budget - 1
  end
  return true
end

-- Claims links and schedules the new ones, as tasks with these fields. Returns how many came.
-- `is_excluded` may have the ids of some that are to be set aside instead. Links that `are_claimed`
-- are new, and have been through `seen.claim_ahead`.
function links.offer(packed, fields, is_excluded, are_claimed)
  local ids, urls, families = {}, {}, {}
  for id, family, url in string.gmatch(packed, '([-%d]+)(%S*) (%S+)') do
    ids[#ids + 1], urls[#urls + 1] = id, url
    if family ~= '' then families[id] = family end
  end
  local count = #ids
  if request.limits.max_depth then ids, urls = within_depth(ids, urls, families, fields.depth) end
  if index.is_kept then index.load(urls) end
  local at = tonumber(fields.hops) > 0 and 'front' or nil  -- a redirect's target is fetched next
  if not are_claimed then seen.verify(ids) end
  for i, id in ipairs(ids) do
    local is_new = are_claimed or seen.claim(id)
    if is_new and is_excluded and is_excluded[id] then
      tasks.move(tasks.format('page', urls[i], fields), nil, 'excluded')
    elseif is_new and is_within_budget(id, urls[i], families[id]) then
      if fields.depth > site.deepest then site.deepest = fields.depth end
      local is_queued = schedule.add(tasks.format('page', urls[i], fields), nil, at, urls[i])
      if is_queued then records.replace_check(id) end
    end
  end
  return count
end

-- Returns the links with '-' for each long URL, which is stored only once however many pages have
-- it. The first release would take that for the URL, so this is only for a private Redis.
local function without_long_urls(packed)
  if site.is_private == 0 then return packed end
  return (string.gsub(packed, '([-%d]+)(%S*) (%S+)', function(id, family, url)
    if #url <= LONGEST_URL_IN_EDGES then return nil end
    site.set_field(key.long_urls, id, url)
    return id .. family .. ' -'
  end))
end

local function with_long_urls(packed)
  if site.is_private == 0 then return packed end
  site.flush()
  return (string.gsub(packed, '([-%d]+)(%S*) (%S+)', function(id, family, url)
    return url == '-' and id .. family .. ' ' .. call('HGET', key.long_urls, id)
  end))
end

local function follow(packed, source, is_excluded)
  local depth = source.depth
  if request.limits.max_depth then
    depth = tonumber(call('HGET', key.depths, source.id)) or depth
    if depth > 0 then
      local edges = call('HGET', key.edges, source.id) or ''
      if edges == '' then edges = source.clicks .. ' ' .. source.hops .. ' ' .. source.url end
      if not (site.rescan and string.find(edges, packed, 1, true)) then
        call('HSET', key.edges, source.id, edges .. ' ' .. without_long_urls(packed))
      end
    end
  end
  links.offer(packed, {
    depth = depth + source.clicks, hops = source.hops, seeded = source.seeded, parent = source.url,
  }, is_excluded)
end

-- Takes a commit's Follows, then its links unless `only_follows`, and counts what was skipped.
function links.take(commit, only_follows)
  if commit.preferred then preference.give(commit.preferred) end
  if commit.follows then follow(follows.take(commit.follows, commit.source), commit.source) end
  if only_follows then return end
  if commit.source.adopts_twin and site.twin_is_apart == 0 then site.twins = 1 end
  local is_excluded = commit.excluded and exclusions.accept(request.limits.revision or 0)
  if commit.links then follow(commit.links, commit.source, is_excluded and commit.excluded) end
  if commit.sitemaps then sitemaps.claim(commit.sitemaps) end
  if commit.skips then
    for reason, ids in pairs(commit.skips) do seen.skip(reason, ids) end
  end
  if commit.unskips then
    for reason, ids in pairs(commit.unskips) do
      seen.verify(ids)
      for _, id in ipairs(ids) do seen.unskip(reason, id) end
    end
  end
end

-- Offers the links of a batch of pages again, from their improved depths.
function links.revisit()
  local budget = BATCH
  while site.revisits > 0 and budget > 0 do
    local id = call('LPOP', key.revisits)
    site.revisits, budget = site.revisits - 1, budget - 1
    -- A page that has not finished has no edges yet, and will use its better depth when it does.
    local edges = id and call('HGET', key.edges, id)
    if edges and edges ~= '' then
      local clicks, hops, url, packed = string.match(edges, '^(%d+) (%d+) (%S+) (.*)')
      local depth = call('HGET', key.depths, id) + clicks
      local fields = {depth = depth, hops = hops, parent = url}
      budget = budget - links.offer(with_long_urls(packed), fields)
    elseif site.lacks_edges > 0 and site.rescan ~= 'offer' then
      site.rescan_due = 1
    end
  end
end

return links
