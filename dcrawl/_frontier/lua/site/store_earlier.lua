-- Stores records of the result that a recrawl compares with, while its site is still seeding.
--
-- In:   the URLs' ids; ARGV[1 + n] is the nth record.
-- Guarantee: safe to repeat.

local key = require('keys')
local site = require('site')

if site.state == 'seeding' then
  for i, id in ipairs(request.ids) do call('HSET', key.earlier, id, ARGV[1 + i]) end
end
return '{}'
