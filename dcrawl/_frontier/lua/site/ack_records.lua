-- Takes a reader's word that it has saved the records before a position.
--
-- In:   that position; ARGV[2] is the record before it, as it was read. A `consumer` has its
--       `bookmark` stored. With `forgets`, those records and their content are to be deleted.
--       ARGV[3] may be a `summary` of those between two positions, which must be stored first.
-- Out:  an Acknowledged (see messages.py).
-- Guarantee: if Redis has lost writes since the reader read, its word counts for nothing. A record
-- stays until it has its job and every consumer has acknowledged it. A bookmark never moves back.
-- Safe to repeat, and works on a full Redis.

local consumers = require('consumers')
local content = require('content')
local key = require('keys')
local records = require('records')
local site = require('site')

-- Returns false if the records need a summary, and this one does not follow the last.
local function store_summary()
  if not request.summary then return true end
  local start, stop = unpack(request.summary)
  if start == site.summarized then
    call('RPUSH', key.kept_links, ARGV[3])
    site.summarized = stop
  end
  return site.summarized >= request.position
end

local is_known = request.consumer and request.position <= consumers.position_of(request.consumer)
local is_true = is_known or records.is_as_read(request.position, ARGV[2])
local is_done = true
if is_true and site.state and site.state ~= 'gone' then
  call('HDEL', key.site, '')  -- a first write that a full Redis lets through
  if request.consumer and not is_known then consumers.move(request.consumer, request.bookmark) end
  if request.forgets and store_summary() then
    site.forget_until = math.max(site.forget_until, request.position)
  end
  local position = math.min(site.forget_until, consumers.first_needed() or math.huge)
  if request.limits.content_limit then
    is_done = content.drain_towards(position, true)
    position = math.min(position, site.drained)
  end
  records.forget_before(position)
  records.shrink_if_all_forgotten()
  site.save()
end
return cjson.encode({
  is_done = is_done,
  forgotten = site.forgotten,
  bookmark = request.consumer and consumers.bookmark_of(request.consumer),
  backlog = {site.content_added, site.content_drained},
  loose_bodies = call('HLEN', key.bodies),
})
