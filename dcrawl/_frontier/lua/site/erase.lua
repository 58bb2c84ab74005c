-- erase: removes a site's keys, and its parties at the host gate.
--
-- Guarantee: all go at once, so no busy worker can bring one back. UNLINK frees the memory in the
-- background, and works on a full Redis.

--include site/state

for name, full_name in pairs(key) do
  if name ~= 'gate' then call('UNLINK', full_name) end
end

local is_shared = false
for _, party in ipairs(call('HKEYS', key.gate)) do
  local party_site = string.match(party, '^(%S+) ')
  if party_site == request.site then
    call('HDEL', key.gate, party)
  elseif party_site then
    is_shared = true
  end
end
if not is_shared then call('UNLINK', key.gate) end
return '{}'
