-- What every script starts with. Each takes one JSON request and gives one JSON reply.

local call = redis.call
local request = cjson.decode(ARGV[1])

-- Milliseconds, by the one clock that the whole fleet shares.
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function read_hash(key)
  local flat, hash = call('HGETALL', key), {}
  for i = 1, #flat, 2 do hash[flat[i]] = flat[i + 1] end
  return hash
end

-- `unpack` fails near 8,000 values, so a long list takes several calls.
local function call_with_all(command, key, values)
  for i = 1, #values, 1000 do call(command, key, unpack(values, i, math.min(i + 999, #values))) end
end

-- cjson cannot tell an empty list from an empty object, so replies leave both out.
local function unless_empty(values)
  return next(values) and values or nil
end

-- A wake-up is a hint. Where an ACL forbids it, workers find the news at their next look.
local function wake(channel, message)
  redis.pcall('PUBLISH', channel, message)
end
