-- Some sites send a visitor on a detour, through a page that sets a cookie and back. The first URL
-- then needs a second request, and must still have one record. So a redirect's record is held back
-- until its chain ends. Meanwhile it counts as queued, and its target is fetched next.
--
-- `held_back` maps the target to a line of JSON, which describes the redirect, and its record.

--include site/pages

local function hold_back(result, record)
  local redirect = {
    url = result.source.url, id = result.source.id,
    again = result.detour.again, cookies = result.detour.cookies_sent,
    fetched = result.fetched, tallies = result.tallies,
  }
  call('HSET', key.held_back, result.detour.target, cjson.encode(redirect) .. '\n' .. record)
  site.queued, site.held_back = site.queued + 1, site.held_back + 1
end

-- The redirects that led to this URL, from the first to the last.
local function chain_to(url)
  local chain = {}
  while #chain < site.held_back do
    local entry = call('HGET', key.held_back, url)
    if not entry then break end
    local line_end = string.find(entry, '\n', 1, true)
    local redirect = cjson.decode(string.sub(entry, 1, line_end - 1))
    redirect.target, redirect.record = url, string.sub(entry, line_end + 1)
    table.insert(chain, 1, redirect)
    url = redirect.url
  end
  return chain
end

-- `detour` is given if the chain ends in a redirect to a URL that was claimed before.
local function end_chain(url, detour)
  for _, redirect in ipairs(chain_to(url)) do
    call('HDEL', key.held_back, redirect.target)
    site.held_back = site.held_back - 1
    local is_back = detour and detour.target == redirect.url
    if is_back and redirect.again and detour.cookies_now ~= redirect.cookies then
      call('LPUSH', key.queue, redirect.again)
      -- Its edges are a redirect's, which add no depth. Those of the page to come will.
      if call('HEXISTS', key.edges, redirect.id) == 1 then
        call('HSET', key.edges, redirect.id, '')
      end
    else
      site.queued = site.queued - 1
      store_record({fetched = redirect.fetched, tallies = redirect.tallies}, redirect.record, '')
    end
  end
end

local function end_all_chains()
  for _, target in ipairs(call('HKEYS', key.held_back)) do end_chain(target) end
end

local function finish_page(result, record, original, has_scheduled)
  if result.detour and has_scheduled then return hold_back(result, record) end
  if site.held_back > 0 then end_chain(result.source.url, result.detour) end
  store_record(result, record, original)
end
