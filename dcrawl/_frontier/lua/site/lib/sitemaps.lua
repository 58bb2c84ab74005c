-- Sitemaps are leased like pages, but get no record and do not count towards max_pages.

local key = require('keys')
local seen = require('seen')
local site = require('site')
local tasks = require('tasks')

local sitemaps = {}

local MOST_FILES = 10000

-- A file may take seconds to read and to claim. All at once, they would keep every page waiting.
local FILES_AT_ONCE = 2

-- The search for preferred pages ends when this many others are in reserve.
local MOST_PASSED_OVER = 100000

local function claim_file(id)
  if site.rereads_sitemaps == 0 then return seen.claim(id) end
  return call('SADD', key.sitemap_ids, id) == 1
end

-- Claims the files of a SitemapList (see commits.py).
function sitemaps.claim(list)
  for id, url in string.gmatch(list.links, '(%S+) (%S+)') do
    if claim_file(id) then
      if site.sitemaps < MOST_FILES then
        site.sitemaps = site.sitemaps + 1
        local fields = {depth = 0, hops = list.hops, parent = list.parent}
        tasks.move(tasks.format('sitemap', url, fields), nil, 'postponed', 'front')
      else
        site.tally('sitemap:too_many_files', 1)
      end
    end
  end
end

local function has_unfinished_pages()
  return site.scheduled > site.finished
end

-- True if a sitemap may yet list a page that --prefer would put in the place of a queued one.
local function may_displace_pages()
  return request.limits.prefer ~= nil and tasks.in_reserve() < MOST_PASSED_OVER
    and call('EXISTS', key.displaceable) == 1
end

-- True while max_pages has no room for anything that they could list.
function sitemaps.have_no_room()
  return tasks.in_reserve() > 0 and not may_displace_pages()
end

-- True while some are being read, or are about to be, in search of preferred pages.
function sitemaps.are_searched()
  return request.limits.sitemaps and site.other_tasks > 0 and site.finished > 0
    and may_displace_pages()
end

-- True once max_pages is reached for good. Until then, a page that is skipped may yet make room.
function sitemaps.are_needless()
  return not has_unfinished_pages() and tasks.in_reserve() > 0
end

-- Returns the counts of the files' outcomes, by tally.
local function outcomes()
  local counts = {}
  for name, count in pairs(read_hash(key.tallies)) do
    if string.find(name, '^sitemap:') then counts[name] = tonumber(count) end
  end
  return counts
end

-- True if some may have been left unread at max_pages. Like a redirect, such a file has no outcome.
function sitemaps.are_dropped()
  if site.sitemap_roots then return true end
  local missing = site.sitemaps - site.postponed
  for name, count in pairs(missing > 0 and outcomes() or {}) do
    if name ~= 'sitemap:too_many_files' then missing = missing - count end
  end
  return missing > 0
end

-- Only an index tells which files were dropped. So all are read again, from these SitemapLists on,
-- as soon as max_pages has room for what they may list.
function sitemaps.read_again_later(roots)
  if sitemaps.are_dropped() then site.sitemap_roots = cjson.encode(roots) end
end

local function read_again()
  for name, count in pairs(outcomes()) do site.tally(name, -count) end
  call('UNLINK', key.sitemap_ids)
  site.rereads_sitemaps, site.sitemaps, site.failed_sitemaps = 1, 0, 0
  for _, list in ipairs(cjson.decode(site.sitemap_roots)) do sitemaps.claim(list) end
  site.sitemap_roots = false
end

-- Queues the next postponed ones. They wait while max_pages is reached, and for the first page:
-- until a seed's redirects have ended, it is not known whether its www. twin is part of the site.
function sitemaps.release()
  if site.sitemap_roots and site.other_tasks == 0 and tasks.in_reserve() == 0 then read_again() end
  if site.postponed == 0 then return end
  site.flush()
  if has_unfinished_pages() and (site.finished == 0 or sitemaps.have_no_room()) then return end
  -- A task that waits for its next try is in nobody's way.
  local under_way = math.max(0, site.other_tasks - site.postponed - call('ZCARD', key.delayed))
  local room = sitemaps.are_needless() and BATCH or FILES_AT_ONCE - under_way
  for _, task in ipairs(room > 0 and tasks.take('postponed', room) or {}) do
    tasks.move(task, 'postponed', 'queue', 'front')
  end
end

-- Those that could not be fetched are kept for a retry, in numbered fields of the site's hash.
function sitemaps.note_failure(tally, task)
  site.failed_sitemaps = site.failed_sitemaps + 1
  call('HSET', key.site, 'failed_sitemap:' .. site.failed_sitemaps, tally .. ' ' .. task)
end

function sitemaps.retry_failed()
  for number = 1, site.take_batch('failed_sitemaps', MOST_FILES) do
    local field = 'failed_sitemap:' .. number
    local tally, task = string.match(call('HGET', key.site, field), '^(%S+) (.*)')
    call('HDEL', key.site, field)
    site.tally(tally, -1)
    tasks.move(task, nil, 'postponed')
  end
end

return sitemaps
