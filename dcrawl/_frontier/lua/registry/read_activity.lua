-- Reads what report_statistics.lua has gathered. Writes nothing.

local keys = require('keys').of(request.name)

return cjson.encode({
  step = tonumber(call('HGET', keys.crawl, 'step')) or 1000,
  pages = unless_empty(read_hash(keys.steps)),
  errors = unless_empty(call('LRANGE', keys.recent_errors, 0, -1)),
})
