-- forget: the last step of a delete, once the sites are gone. Frees the name.

--include registry/state

local crawl = find(request.name)
if not crawl or crawl.id == request.id then
  local keys = keys_of(request.name)
  call('UNLINK', keys.crawl, keys.sites, keys.agenda, keys.finished)
  call('SREM', key.names, request.name)
  if call('EXISTS', key.names) == 0 then call('DEL', key.format) end
end
return '{}'
