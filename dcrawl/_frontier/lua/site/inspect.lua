-- inspect: the site's counters, all from one moment. Writes nothing.

--include site/state

return cjson.encode({
  state = has_lost_its_memory() and 'damaged' or site.state or 'gone',
  note = site.note or nil,
  scheduled = site.scheduled,
  queued = site.queued,
  in_flight = tonumber(call('GET', key.in_flight)) or 0,
  finished = site.finished,
  fetched = site.fetched,
  records = call('LLEN', key.records),
  tallies = unless_empty(read_hash(key.tallies)),
})
