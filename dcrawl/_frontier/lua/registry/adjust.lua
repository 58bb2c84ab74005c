-- adjust: replaces a crawl's options, unless they have changed since the caller read them.
--
-- Out:  the crawl as it then is. Safe to repeat.

--include registry/state

local crawl = find(request.name, request.id)
if crawl and is_live(crawl) and crawl.options == request.before then
  update(crawl, {options = request.options, version = (crawl.version or 0) + 1})
  wake_all()
end
return describe(crawl)
