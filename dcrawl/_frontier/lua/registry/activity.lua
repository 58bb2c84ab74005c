-- activity: what `tell` has gathered. Writes nothing.

--include registry/state

local keys = keys_of(request.name)
return cjson.encode({
  step = tonumber(call('HGET', keys.crawl, 'step')) or 1000,
  pages = unless_empty(read_hash(keys.steps)),
  mishaps = unless_empty(call('LRANGE', keys.mishaps, 0, -1)),
})
