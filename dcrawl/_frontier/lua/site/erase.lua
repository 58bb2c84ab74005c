-- erase: removes a site's keys, and its parties at the host gate.
--
-- Out:  whether all are gone. A large site takes several calls.
-- Guarantee: from the first call on, no worker can bring a key back. UNLINK frees the memory in the
-- background, and works on a full Redis.

--include site/seen
--include site/pace

for name, full_name in pairs(key) do
  if name ~= 'gate' and name ~= 'site' then call('UNLINK', full_name) end
end

local sets_left = math.max(0, site.splits - CHORE_SIZE)
for number = sets_left + 1, site.splits do call('UNLINK', seen_key(number)) end
if sets_left > 0 then
  call('HSET', key.site, 'state', 'gone', 'splits', sets_left)
  return 'false'
end
call('UNLINK', key.site)

local is_shared = false
for _, party in ipairs(call('HKEYS', key.gate)) do
  local party_site = string.match(party, '^(%S+) ')
  if party_site == request.site then
    call('HDEL', key.gate, party)
  elseif party_site then
    is_shared = true
  end
end
-- A Retry-After is the host's, and outlasts the crawl that was told it. The key then expires.
pace.read(call('HGET', key.gate, 'pace'))
if not is_shared and pace.held_until <= now then call('UNLINK', key.gate) end
return 'true'
