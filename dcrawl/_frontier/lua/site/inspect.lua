-- inspect: the site's counters, all from one moment. Writes nothing.

--include site/pace

pace.read(call('HGET', key.gate, 'pace'))

return cjson.encode({
  state = site.state ~= 'gone' and has_lost_its_memory() and 'damaged' or site.state or 'gone',
  note = site.note or nil,
  crowded = site.crowded or nil,
  scheduled = site.scheduled,
  queued = site.queued,
  in_flight = tonumber(call('GET', key.in_flight)) or 0,
  finished = site.finished,
  fetched = site.fetched,
  deepest = site.deepest,
  held_for = math.max(0, pace.held_until - now),
  backoff = pace.brake,
  crawl_delay = site.crawl_delay,
  has_twin = site.twins > 0,
  round = site.round,
  round_start = site.round_start,
  records = call('LLEN', key.records),
  withdrawn = site.struck,
  handed = site.handed,
  failed = call('LLEN', key.failed),
  checks = call('LLEN', key.checks),
  awaiting_browser = call('LLEN', key.for_browser),
  backlog = {site.content_added, site.content_drained},
  tallies = unless_empty(read_hash(key.tallies)),
})
