-- live: the crawls that workers have something to do for, as they need to know them.

--include registry/state

local crawls = {}
for _, name in ipairs(call('SMEMBERS', key.live)) do
  local id, state, version, backlog, is_followed, calls_back = unpack(call('HMGET',
    keys_of(name).crawl, 'id', 'state', 'version', 'backlog', 'is_followed', 'calls_back'))
  if state == 'seeding' then state = find(name).state end
  if not id then
    call('SREM', key.live, name)
  elseif is_live({state = state}) or calls_back then
    crawls[#crawls + 1] = {
      name = name, id = id, state = state,
      version = version or nil, backlog = backlog or nil, is_followed = is_followed or nil,
    }
  end
end
return #crawls > 0 and cjson.encode(crawls) or '[]'
