-- Lists the sites that may have changed, so that a watcher need not read thousands that have not.
--
-- In:   how many of the finished sites the caller knows of, and its `turn`, if it wants the others.
-- Out:  the next finished ones, and the unfinished sites that a worker has been to. If these are
--       very many, each turn has another part of them.

local keys = require('keys').of(request.name)

local MOST = 2000

-- A site's first score is its position, and every later one is a time.
local first_time = call('ZCARD', keys.agenda) > request.few and call('LLEN', keys.sites) or 0
local count = request.turn and call('ZCOUNT', keys.agenda, first_time, '+inf') or 0
local begun = {}
if count > 0 then
  local skipped = request.turn % math.ceil(count / MOST) * MOST
  begun = call('ZRANGE', keys.agenda, -math.min(skipped + MOST, count), -skipped - 1)
end
local finished = call('LRANGE', keys.finished, request.known, request.known + MOST - 1)
if #begun + #finished == 0 then return '{}' end
return cjson.encode({begun = unless_empty(begun), finished = unless_empty(finished)})
