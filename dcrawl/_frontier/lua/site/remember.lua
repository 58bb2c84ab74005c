-- remember: a recrawl takes in records of an earlier result, while its site is still seeding.
--
-- In:   the URLs' ids; ARGV[1 + n] is the nth record. Safe to repeat.

--include site/state

if site.state == 'seeding' then
  for i, id in ipairs(request.ids) do call('HSET', key.earlier, id, ARGV[1 + i]) end
end
return '{}'
