-- Reads the site's counters, all from one moment.
--
-- Out:  SiteCounts (see messages.py). Writes nothing.

local health = require('health')
local key = require('keys')
local login = require('login')
local pace = require('pace')
local robots = require('robots')
local site = require('site')

pace.read(call('HGET', key.limiter, 'pace'))
local tallies, unknown_sitemaps = read_hash(key.tallies), robots.count_hiding_sitemaps()
if unknown_sitemaps > 0 then tallies['sitemap:robots_unavailable'] = unknown_sitemaps end
if site.refused_at_end > 0 then tallies['pages:refused_at_end'] = site.refused_at_end end

local login_failure, away_since
if login.is_used then login_failure, away_since = login.trouble() end
away_since = health.is_away() and site.away_since or away_since

return cjson.encode({
  state = site.state ~= 'gone' and site.has_lost_keys() and 'damaged' or site.state or 'gone',
  note = site.note or nil,
  login_failure = login_failure,
  proxy_failure = site.proxy_failure or nil,
  crowded = site.crowded or nil,
  missing = site.missing and cjson.decode(site.missing) or nil,
  stray_follow = site.stray_follow or nil,
  late_follow = site.late_follow or nil,
  scheduled = site.scheduled,
  pages = site.scheduled - site.checks,
  depth_raises = site.depth_raises,
  queued = site.queued,
  in_flight = site.in_flight(),
  finished = site.finished,
  fetched = site.fetched,
  deepest = site.deepest,
  held_for = math.max(0, pace.held_until - now),
  away_for = away_since and math.max(1, now - away_since) or 0,
  backoff = pace.backoff,
  crawl_delay = site.crawl_delay,
  has_twin = site.twins > 0,
  round = site.round,
  has_added_seeds = site.has_added_seeds > 0 or nil,
  has_seed_redirects = site.has_seed_redirects > 0 or nil,
  is_wider = site.is_wider > 0 or nil,
  moved_to = site.moved_to or nil,
  generation = site.generation,
  round_start = site.round_start,
  records = site.records_stored(),
  withdrawn = site.withdrawn,
  forgotten = site.forgotten,
  dispatched = site.dispatched,
  failed = call('LLEN', key.failed) + site.failed_sitemaps + unknown_sitemaps,
  checks = call('LLEN', key.checks),
  excluded = site.excluded,
  excluded_by = site.excluded_by and unless_empty(cjson.decode(site.excluded_by)) or nil,
  awaiting_browser = call('LLEN', key.for_browser),
  backlog = {site.content_added, site.content_drained},
  tallies = unless_empty(tallies),
})
