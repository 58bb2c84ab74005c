-- Lists the workers that are alive, and forgets the others.
--
-- Out:  for each, the ms since its last heartbeat, and its description.

local keys = require('keys')

local alive = {}
for worker, text in pairs(read_hash(keys.workers)) do
  local heard, alive_until, description = string.match(text, '^(%d+) (%d+) (.*)')
  if tonumber(alive_until) > now then
    alive[#alive + 1] = '[' .. (now - heard) .. ',' .. description .. ']'
  else
    call('HDEL', keys.workers, worker)
  end
end
return '[' .. table.concat(alive, ',') .. ']'
