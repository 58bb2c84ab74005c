-- What every script starts with. Its locals are visible in all other files.
--
-- A script takes one JSON request, and binary payloads after it. The files in `site/` and
-- `registry/` are the scripts, and those in their `lib/` folders are the modules that they require.

local call = redis.call
local request = cjson.decode(ARGV[1])

-- Milliseconds, by the one clock that the whole fleet shares.
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- The most tasks or links that one step of a script moves unasked, so that none blocks Redis long.
local BATCH = 1000

-- Redis has no `require`. scripts.py fills this table with the modules that a script needs.
local modules = {}

local function require(name)
  return modules[name]
end

local function read_hash(key)
  local flat, hash = call('HGETALL', key), {}
  for i = 1, #flat, 2 do hash[flat[i]] = flat[i + 1] end
  return hash
end

-- Runs a command with a list of arguments. `unpack` fails near 8,000, so it may take several calls.
local function call_with_all(command, key, values)
  for i = 1, #values, 1000 do call(command, key, unpack(values, i, math.min(i + 999, #values))) end
end

-- Returns the values of any number of a hash's fields, with false for each that it lacks.
local function read_fields(key, fields)
  local values = {}
  for i = 1, #fields, 1000 do
    local some = call('HMGET', key, unpack(fields, i, math.min(i + 999, #fields)))
    for j = 1, #some do values[i + j - 1] = some[j] end
  end
  return values
end

-- cjson cannot tell an empty list from an empty object, so replies leave both out.
local function unless_empty(values)
  return next(values) and values or nil
end

-- Publishes a wake-up. Workers also poll, so it does not matter if an ACL forbids this.
local function wake(channel, message)
  redis.pcall('PUBLISH', channel, message)
end
