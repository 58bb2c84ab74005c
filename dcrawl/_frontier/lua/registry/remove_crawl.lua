-- Frees a crawl's name. This is the last step of a delete, once the sites are gone.

local crawls = require('crawls')
local keys = require('keys')

local crawl = crawls.find(request.name)
if not crawl or crawl.id == request.id then
  for _, own in pairs((keys.of(request.name))) do call('UNLINK', own) end
  call('ZREM', keys.expiring, request.name)
  local indexes_in_use = 0
  for _, index in ipairs(keys.indexes) do
    call('SREM', index.names, request.name)
    indexes_in_use = indexes_in_use + call('EXISTS', index.names)
  end
  if indexes_in_use == 0 then call('DEL', keys.format) end
end
return '{}'
