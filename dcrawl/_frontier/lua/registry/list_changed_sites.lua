-- Lists the sites that may have changed, so that a watcher need not read thousands that have not.
--
-- In:   how many of the finished sites the caller knows of.
-- Out:  the next of those, and the unfinished sites that a worker has been to.

local keys = require('keys').of(request.name)

local MOST = 2000

-- A site's first score is its position, and every later one is a time.
local first_time = call('ZCARD', keys.agenda) > request.few and call('LLEN', keys.sites) or 0
local begun = call('ZRANGEBYSCORE', keys.agenda, first_time, '+inf', 'LIMIT', 0, MOST)
local finished = call('LRANGE', keys.finished, request.known, request.known + MOST - 1)
if #begun + #finished == 0 then return '{}' end
return cjson.encode({begun = unless_empty(begun), finished = unless_empty(finished)})
