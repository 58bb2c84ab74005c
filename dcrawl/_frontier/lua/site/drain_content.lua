-- Deletes the content of the records before a position, which a reader has saved.
--
-- In:   that position; ARGV[2] is the record before it, as it was read. With no position, it is
--       the content of all records that the crawl's consumers and handler jobs have had.
-- Out:  the site's Backlog, and whether the draining is finished.
-- Guarantee: if Redis has lost writes since the reader read, nothing is drained. Nor is content
-- that one of those still needs. Safe to repeat.

local consumers = require('consumers')
local content = require('content')
local records = require('records')
local site = require('site')

local is_done = true
local is_as_read = request.position and records.is_as_read(request.position, ARGV[2])
if is_as_read or (site.state and not request.position) then
  local needed = consumers.first_needed()
  is_done = content.drain_towards(math.min(request.position or needed or 0, needed or math.huge))
  site.save()
end
return cjson.encode({{site.content_added, site.content_drained}, is_done})
