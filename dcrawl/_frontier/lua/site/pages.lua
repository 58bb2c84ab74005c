-- What a finished page leaves behind: its record, its links, and its claim to its body.

--include site/links
--include site/content

-- The URL that first served this body, or '' if this is the one.
local function original_of(result)
  if not result.body_id then return '' end
  local url = result.source.url
  if result.may_be_original and call('HSETNX', key.bodies, result.body_id, url) == 1 then
    return ''
  end
  local original = call('HGET', key.bodies, result.body_id)
  return original ~= url and original or ''
end

local function take_links(result)
  if result.adopts_twin then site.twins = 1 end
  if result.links then follow(result.links, result.source) end
  if result.skips then count_skips(result.skips) end
end

local function count_tallies(result)
  for _, name in ipairs(result.tallies or {}) do tally(name, 1) end
end

-- The payload is the record, followed by its content if it has any.
local function store_record(result, payload, original)
  local size = result.content_size
  push(key.records, original .. ' ' .. (size and string.sub(payload, 1, -size - 1) or payload))
  if request.limits.content_limit then
    local is_kept = size and (original == '' or not request.limits.skip_duplicates)
    store_content(is_kept and string.sub(payload, -size) or '')
  end
  if result.again or result.is_check then
    local where = (site.finished + site.struck) .. ' ' .. result.tallies[1]
    if result.again then push(key.failed, where .. ' ' .. result.again) end
    if result.is_check then call('HSET', key.checked, result.source.id, where) end
  end
  site.finished = site.finished + 1
  if result.fetched then site.fetched = site.fetched + 1 end
  count_tallies(result)
end
