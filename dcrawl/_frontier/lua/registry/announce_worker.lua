-- A worker says that it is alive, for the length of a lease. With no description, it has stopped.
--
-- Out:  whether any crawl has expired.

local keys = require('keys')

if request.description then
  local times = now .. ' ' .. (now + request.lease_ms)
  call('HSET', keys.workers, request.worker, times .. ' ' .. request.description)
  if call('PTTL', keys.workers) < request.lease_ms then
    call('PEXPIRE', keys.workers, request.lease_ms)
  end
else
  call('HDEL', keys.workers, request.worker)
end
return tostring(call('ZCOUNT', keys.expiring, '-inf', now) > 0)
