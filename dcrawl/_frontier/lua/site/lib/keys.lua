-- The keys of one site in one crawl. The names in quotes are stored, and cannot change.
--
-- Only the site and the limiter are declared to Redis, with a third key that never exists. So a
-- cluster sees keys missing, and refuses the script, for as long as their slot is being moved.

local prefix = KEYS[1] .. ':'

return {
  site = KEYS[1],                           -- hash: see site.lua
  limiter = KEYS[2],                        -- hash, shared by all crawls: see limiter.lua
  seen = prefix .. 'seen',                  -- the first of many sets of URL ids: see seen.lua
  in_flight = prefix .. 'in_flight',        -- pages that are leased, by INCRBY and DECRBY

  -- The places where a task can be: see tasks.lua.
  queue = prefix .. 'queue',
  preferred = prefix .. 'preferred',
  delayed = prefix .. 'delayed',
  parked = prefix .. 'parked',
  postponed = prefix .. 'postponed',
  quarantine = prefix .. 'suspects',
  for_browser = prefix .. 'for_browser',
  held_back = prefix .. 'held_back',
  login = prefix .. 'login',
  rescan = prefix .. 'rescan',
  rejected = prefix .. 'rejected',
  rejected_again = prefix .. 'rejected_again',
  leases = prefix .. 'leases',
  records = prefix .. 'records',
  reserve = prefix .. 'reserve',
  preferred_reserve = prefix .. 'preferred_reserve',
  excluded = prefix .. 'excluded',

  contents = prefix .. 'contents',          -- list of the records' content: see content.lua
  failed = prefix .. 'failed',              -- list of tasks for a retry: see rounds.lua
  checks = prefix .. 'checks',              -- list of URLs to check in the next round
  checked = prefix .. 'checked',            -- hash: URL id -> its check's record: see records.lua
  earlier = prefix .. 'earlier',            -- hash: URL id -> its record in the --since result
  index = prefix .. 'index',                -- hash: URL -> where its page is: see index.lua
  displaceable = prefix .. 'displaceable',  -- sorted set of URLs, oldest first: see schedule.lua
  follows = prefix .. 'follows',            -- hash: request -> its details: see follows.lua
  listings = prefix .. 'listings',          -- hash: sitemap -> the pages that it lists
  sitemap_ids = prefix .. 'sitemap_ids',    -- set, once they are read again: see sitemaps.lua
  paths = prefix .. 'paths',                -- hash: URL -> "depth parent": see rescan.lua
  kept_links = prefix .. 'kept_links',      -- list: see kept_links.py
  seeds = prefix .. 'seeds',                -- list of the links that the site was seeded with
  led_seeds = prefix .. 'led_seeds',        -- and of those that other sites' seeds redirect to
  added = prefix .. 'added',                -- list of the seeds that wait: see seeds.lua
  seed_metas = prefix .. 'seed_metas',      -- these two by URL: see note_seed_redirect.lua
  seed_redirects = prefix .. 'seed_redirects',
  robots = prefix .. 'robots',              -- hash: origin -> its robots.txt, or '' while awaited
  robots_due = prefix .. 'robots_due',      -- sorted set of origins, by when to ask again
  unanswered = prefix .. 'unanswered',      -- set of origins whose robots.txt was unavailable
  cookies = prefix .. 'cookies',            -- hash: see cookies.lua
  bodies = prefix .. 'bodies',              -- hash: body id -> the first URL that served it
  packed_bodies = prefix .. 'packed_bodies',  -- hash: the same in less memory: see bodies.lua
  families = prefix .. 'families',          -- hash: a calendar or the like -> its URLs so far
  tallies = prefix .. 'tallies',            -- hash of counts by status, error and skip reason
  last_tokens = prefix .. 'stamps',         -- hash: worker -> the token of its last exchange
  depths = prefix .. 'depths',              -- these four only under max_depth: see links.lua
  edges = prefix .. 'edges',
  long_urls = prefix .. 'long_urls',
  revisits = prefix .. 'revisits',
}
