-- Removes a site's keys, and its clients at the host limiter.
--
-- Out:  whether all are gone. A large site takes several calls.
-- Guarantee: from the first call on, no worker can bring a key back. UNLINK frees the memory in the
-- background, and works on a full Redis.

local key = require('keys')
local pace = require('pace')
local seen = require('seen')
local site = require('site')

local own = {}
for name, full_name in pairs(key) do
  if name ~= 'limiter' and name ~= 'site' then own[#own + 1] = full_name end
end
call('UNLINK', unpack(own))

local sets_left = math.max(0, site.splits - BATCH)
for number = sets_left + 1, site.splits do call('UNLINK', seen.key_of(number)) end
if sets_left > 0 then
  call('HSET', key.site, 'state', 'gone', 'splits', sets_left)
  return 'false'
end
call('UNLINK', key.site)

local is_shared = false
for _, client in ipairs(call('HKEYS', key.limiter)) do
  local its_site = string.match(client, '^(%S+) ')
  if its_site == request.site then
    call('HDEL', key.limiter, client)
  elseif its_site then
    is_shared = true
  end
end
-- A Retry-After holds for the host, and so outlasts this crawl. The key then expires by itself.
pace.read(call('HGET', key.limiter, 'pace'))
if not is_shared and pace.held_until <= now then call('UNLINK', key.limiter) end
return 'true'
