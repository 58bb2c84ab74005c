-- Removes the job ids that start with a prefix from an RQ queue. One LREM for each would take
-- quadratic time.
--
-- Guarantee: the others keep their order. A full Redis allows it, as its first write frees memory.

local kept = {}
for _, id in ipairs(call('LRANGE', KEYS[1], 0, -1)) do
  if string.sub(id, 1, #request.prefix) ~= request.prefix then kept[#kept + 1] = id end
end
call('UNLINK', KEYS[1])
call_with_all('RPUSH', KEYS[1], kept)
return '{}'
