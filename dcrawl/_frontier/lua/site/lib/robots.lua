-- Each origin's robots.txt is fetched once for the whole fleet. Its task goes to the front of the
-- queue and is leased like a page, but gets no record and does not count towards max_pages.

local key = require('keys')
local site = require('site')
local tasks = require('tasks')

local robots = {}

local is_known = {}  -- by origin, so that a page's links cost one look-up

local function request_file(origin)
  local fields = {depth = 0, hops = 0, parent = origin}
  tasks.move(tasks.format('robots', origin .. '/robots.txt', fields), nil, 'queue', 'front')
end

local function note_next_refresh()
  site.next_refresh = tonumber(call('ZRANGE', key.robots_due, 0, 0, 'WITHSCORES')[2]) or 0
end

-- Returns whether the file for this URL's origin has come. If nobody has requested it, this does.
function robots.ensure(url)
  local origin = string.match(url, '^%l+://[^/]+')
  if is_known[origin] == nil then
    is_known[origin] = call('HSTRLEN', key.robots, origin) > 0
    local is_first = not is_known[origin] and call('HSETNX', key.robots, origin, '') == 1
    if is_first then request_file(origin) end
  end
  return is_known[origin]
end

-- Requests the file for a restored page's origin: it names the sitemaps, and no page may be left
-- that would ask for it. For the same reason no page would fail with it, so the origin is noted.
function robots.ensure_for_sitemaps(url)
  local origin = string.match(url, '^%l+://[^/]+')
  if is_known[origin] == nil then call('HSET', key.site, 'restored:' .. origin, 1) end
  site.has_restored_origins = 1
  robots.ensure(url)
end

-- Returns how many of those files are unavailable, so that their sitemaps are unknown.
function robots.count_hiding_sitemaps()
  if site.has_restored_origins == 0 then return 0 end
  local count = 0
  for _, origin in ipairs(call('SMEMBERS', key.unanswered)) do
    count = count + call('HEXISTS', key.site, 'restored:' .. origin)
  end
  return count
end

-- Stores the file that came with a FinishRobots commit.
function robots.store(commit, file)
  local origin = commit.origin
  local is_refresh = robots.ensure(origin)
  site.flush()
  -- If a refresh gets no answer, the earlier rules stay.
  if not (is_refresh and commit.unanswered) then
    call('HSET', key.robots, origin, file)
    if commit.unanswered then
      call('SADD', key.unanswered, origin)
    elseif call('SREM', key.unanswered, origin) == 1 then
      site.to_unskip = call('LLEN', key.failed)
    end
    if is_refresh then site.robots_version = site.robots_version + 1 end
  end
  is_known[origin] = true
  site.crawl_delay = math.max(site.crawl_delay, commit.crawl_delay)
  site.to_unpark = call('LLEN', key.parked)
  call('ZADD', key.robots_due, now + commit.lifetime, origin)
  note_next_refresh()
end

-- Requests the files that have reached the end of their lifetime.
function robots.refresh()
  if site.next_refresh == 0 or site.next_refresh > now or site.queued == 0 then return end
  for _, origin in ipairs(call('ZRANGEBYSCORE', key.robots_due, 0, now, 'LIMIT', 0, BATCH)) do
    call('ZREM', key.robots_due, origin)
    request_file(origin)
  end
  note_next_refresh()
end

-- Notes that a file's task was dropped, so that `refresh` requests it if a page needs it later.
function robots.abandon(origin)
  call('ZADD', key.robots_due, now, origin)
  note_next_refresh()
end

-- Requests the files that were unavailable, and makes their origins' pages wait for them.
function robots.retry_unanswered()
  for _, origin in ipairs(call('SMEMBERS', key.unanswered)) do
    call('HSET', key.robots, origin, '')
    request_file(origin)
  end
  call('UNLINK', key.unanswered)
  site.robots_version = site.robots_version + 1
end

return robots
