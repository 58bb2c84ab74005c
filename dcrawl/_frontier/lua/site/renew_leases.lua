-- Extends a worker's leases, as its heartbeat.
--
-- In:   the leases that the worker knows it holds.
-- Guarantee: a lease that has been committed or taken back stays so.

local key = require('keys')
local limiter = require('limiter')
local site = require('site')

if site.state == 'running' then
  for _, lease in ipairs(request.leases) do
    call('ZADD', key.leases, 'XX', now + request.lease_ms, lease)
  end
  limiter.renew()
end
return '{}'
