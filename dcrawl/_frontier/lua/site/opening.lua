-- Some sites send a newcomer through a page that sets a cookie, and from there back to the start.
-- The start then needs a second request, and must still have one record. So until a site gives
-- anything but a redirect, the records of its seeds' redirects are held back. They count as queued.

--include site/pages

local MOST_HELD_BACK = 32

-- An entry is a line of JSON, then the record.
local function open_entry(entry)
  local line_end = string.find(entry, '\n', 1, true)
  return cjson.decode(string.sub(entry, 1, line_end - 1)), string.sub(entry, line_end + 1)
end

local function release_held_back()
  if site.held_back == 0 then return end
  for _, entry in ipairs(call('LPOP', key.held_back, site.held_back) or {}) do
    local result, record = open_entry(entry)
    store_record(result, record, '')
  end
  site.queued, site.held_back = site.queued - site.held_back, 0
end

local function try_again(url)
  for _, entry in ipairs(call('LRANGE', key.held_back, 0, -1)) do
    local result = open_entry(entry)
    if result.url == url and result.task then
      call('LREM', key.held_back, 1, entry)
      call('LPUSH', key.queue, result.task)
      site.held_back = site.held_back - 1
    end
  end
end

local function hold_back_or_store(result, record, original)
  if result.source.seeded and site.finished == 0 and site.held_back < MOST_HELD_BACK then
    if result.returns_to then try_again(result.returns_to) end
    local kept = {
      url = result.source.url, task = result.task,
      fetched = result.fetched, tallies = result.tallies,
    }
    call('RPUSH', key.held_back, cjson.encode(kept) .. '\n' .. record)
    site.queued, site.held_back = site.queued + 1, site.held_back + 1
  else
    release_held_back()
    store_record(result, record, original)
  end
end
