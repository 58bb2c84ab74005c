-- Keeps an ended crawl from expiring in the next so many ms, since somebody is reading it.

local crawls = require('crawls')
local keys = require('keys')

local crawl = crawls.find(request.name, request.id)
local due_at = crawl and tonumber(call('ZSCORE', keys.expiring, crawl.name))
if due_at and due_at < now + request.ms then
  crawls.allow_writes_even_if_full(crawl)
  call('ZADD', keys.expiring, now + request.ms, crawl.name)
end
return '{}'
