-- workers: a worker says that it lives, or that it leaves; anyone else asks who does.

--include registry/state

if request.description then
  local times = now .. ' ' .. (now + request.lease_ms)
  call('HSET', key.workers, request.worker, times .. ' ' .. request.description)
  if call('PTTL', key.workers) < request.lease_ms then
    call('PEXPIRE', key.workers, request.lease_ms)
  end
  return '{}'
elseif request.worker then
  call('HDEL', key.workers, request.worker)
  return '{}'
end

local alive = {}
for worker, text in pairs(read_hash(key.workers)) do
  local heard, alive_until, description = string.match(text, '^(%d+) (%d+) (.*)')
  if tonumber(alive_until) > now then
    alive[#alive + 1] = '[' .. (now - heard) .. ',' .. description .. ']'
  else
    call('HDEL', key.workers, worker)
  end
end
return '[' .. table.concat(alive, ',') .. ']'
