-- Tasks that are not pages: robots.txt and sitemaps. They go to the front of the queue, pass the
-- host gate and are leased like pages, but get no record and no share of max_pages.

--include site/seen

local MOST_SITEMAPS = 10000

local function send_errand(list, kind, url, hops, parent)
  call('LPUSH', list, new_task(kind, url, {depth = 0, hops = hops, url = parent}))
  site.errands = site.errands + 1
end

local function ask_for_robots(origin)
  send_errand(key.queue, 'robots', origin .. '/robots.txt', 0, origin)
end

local robots_known = {}

-- Asks for it, if nobody has yet.
local function has_robots(origin)
  if robots_known[origin] == nil then
    if call('HSETNX', key.robots, origin, '') == 1 then ask_for_robots(origin) end
    robots_known[origin] = call('HSTRLEN', key.robots, origin) > 0
  end
  return robots_known[origin]
end

local function learn_robots(news, robots)
  local is_refresh = has_robots(news.origin)
  -- If a refresh gets no answer, the earlier rules stay.
  if not (is_refresh and news.unanswered) then
    call('HSET', key.robots, news.origin, robots)
    call(news.unanswered and 'SADD' or 'SREM', key.unanswered, news.origin)
    if is_refresh then site.robots_version = site.robots_version + 1 end
  end
  robots_known[news.origin] = true
  site.crawl_delay = math.max(site.crawl_delay, news.crawl_delay)
  finish_pushing()
  site.to_unpark = call('LLEN', key.parked)
  call('ZADD', key.robots_due, now + news.lifetime, news.origin)
  site.next_refresh = tonumber(call('ZRANGE', key.robots_due, 0, 0, 'WITHSCORES')[2])
end

local function refresh_robots()
  if site.next_refresh == 0 or site.next_refresh > now or site.queued == 0 then return end
  for _, origin in ipairs(call('ZRANGEBYSCORE', key.robots_due, 0, now, 'LIMIT', 0, CHORE_SIZE)) do
    call('ZREM', key.robots_due, origin)
    ask_for_robots(origin)
  end
  site.next_refresh = tonumber(call('ZRANGE', key.robots_due, 0, 0, 'WITHSCORES')[2]) or 0
end

local function claim_sitemaps(links, hops, parent)
  for id, url in string.gmatch(links, '(%S+) (%S+)') do
    if claim(id) then
      if site.sitemaps < MOST_SITEMAPS then
        site.sitemaps, site.postponed = site.sitemaps + 1, site.postponed + 1
        send_errand(key.postponed, 'sitemap', url, hops, parent)
      else
        tally('sitemap:too_many_files', 1)
      end
    end
  end
end

-- Until a seed's redirects have ended, it is not known whether its www. twin is part of the site.
local function release_sitemaps()
  if site.postponed == 0 or (site.finished == 0 and site.scheduled > 0) then return end
  local sitemaps = call('LPOP', key.postponed, CHORE_SIZE) or {}
  call_with_all('LPUSH', key.queue, sitemaps)
  site.postponed = site.postponed - #sitemaps
end
