-- Replaces a crawl's options, unless they have changed since the caller read them.
--
-- In:   the options as the caller read them, and the fields to set.
-- Out:  the crawl as it then is.
-- Guarantee: safe to repeat.

local crawls = require('crawls')

local crawl = crawls.find(request.name, request.id)
if crawl and crawls.is_live(crawl) and crawl.options == request.before then
  crawls.revise(crawl, request.changes)
end
return crawls.encode(crawl)
