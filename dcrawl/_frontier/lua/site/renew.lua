-- renew: a heartbeat.
--
-- In:   the leases that a worker knows it holds.
-- Guarantee: a lease that has been committed or taken back stays so.

--include site/gate

if site.state == 'running' then
  for _, lease in ipairs(request.leases) do
    call('ZADD', key.leases, 'XX', now + request.lease_ms, lease)
  end
  gate.renew()
end
return '{}'
