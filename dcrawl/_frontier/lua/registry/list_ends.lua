-- Lists the crawls that have ended, so that a reader can keep its counts of the unchanged ones.
-- One whose --expire has run out is left out.
--
-- Out:  by name, a text that changes if the crawl is replaced, adjusted or run further.

local keys = require('keys')

local ends = {}
for _, index in ipairs(keys.indexes) do
  for _, name in ipairs(call('SMEMBERS', index.names)) do
    local id, ended, revision, expire =
      unpack(call('HMGET', keys.of(name).crawl, 'id', 'ended', 'version', 'expire'))
    if ended and not (expire and ended + expire <= now) then
      ends[name] = id .. ' ' .. ended .. ' ' .. (revision or 0)
    end
  end
end
return cjson.encode(ends)
