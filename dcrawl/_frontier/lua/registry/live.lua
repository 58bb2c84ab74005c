-- live: the crawls that have not ended, as workers need to know them.

--include registry/state

local crawls = {}
for _, name in ipairs(call('SMEMBERS', key.live)) do
  local id, state = unpack(call('HMGET', keys_of(name).crawl, 'id', 'state'))
  if state == 'seeding' then state = find(name).state end
  if not id then
    call('SREM', key.live, name)
  elseif is_live({state = state}) then
    crawls[#crawls + 1] = {name = name, id = id, state = state}
  end
end
return #crawls > 0 and cjson.encode(crawls) or '[]'
