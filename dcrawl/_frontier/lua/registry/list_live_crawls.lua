-- Lists the crawls that workers have something to do for.
--
-- Out:  a LiveCrawl for each (see entries.py).

local crawls = require('crawls')
local keys = require('keys')

local FIELDS = {'id', 'state', 'version', 'crawl_version', 'backlog', 'is_followed', 'calls_back',
  'is_held', 'spider', 'pool'}

local live = {}
for _, index in ipairs(keys.indexes) do
  for _, name in ipairs(call('SMEMBERS', index.live)) do
    local crawl = {name = name}
    for i, value in ipairs(call('HMGET', keys.of(name).crawl, unpack(FIELDS))) do
      crawl[FIELDS[i]] = value or nil
    end
    if crawl.state == 'seeding' or crawl.is_held then crawl.state = crawls.find(name).state end
    if not crawl.id then
      call('SREM', index.live, name)
    elseif crawls.is_live(crawl) or crawl.calls_back then
      live[#live + 1] = crawl
    end
  end
end
return #live > 0 and cjson.encode(live) or '[]'
