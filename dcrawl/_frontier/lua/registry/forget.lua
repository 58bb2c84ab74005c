-- forget: the last step of a delete, once the sites are gone. Frees the name.

--include registry/state

local crawl = find(request.name)
if not crawl or crawl.id == request.id then
  for _, own in pairs(keys_of(request.name)) do call('UNLINK', own) end
  call('SREM', key.names, request.name)
  if call('EXISTS', key.names) == 0 then call('DEL', key.format) end
end
return '{}'
