-- Creates a site and gives it URLs at depth 0, in one part or several.
--
-- In:   a SeedPart, and whether it is the last; ARGV[2] is the SiteSpec.
--       Very many seeds come twice, which takes far fewer commands: first only their `ids`, in an
--       order that suits the visited set, and then as links, each part with its `offset`.
-- Guarantee: safe to repeat. No worker can lease from the site, or end it, before the last part.

local cookies = require('cookies')
local key = require('keys')
local seeds = require('seeds')
local seen = require('seen')
local site = require('site')

-- Returns whether this part is the next of those that were claimed ahead, and no repeat.
local function is_next_part()
  local offered = tonumber(call('HGET', key.site, 'seeds_offered')) or 0
  if request.offset > offered then site.state = 'damaged' end
  if request.offset ~= offered then return false end
  call('HSET', key.site, 'seeds_offered', offered + request.count)
  return true
end

if not site.state then
  site.create('seeding', ARGV[2])
  if request.cookies then cookies.change(request.cookies) end
end
if site.state == 'seeding' then
  if request.ids then
    if site.claimed < request.offset then site.state = 'damaged' end  -- by a failover
    seen.claim_ahead(request.ids, request.total)
  elseif not request.offset or is_next_part() then
    seeds.offer(request.part, request.offset ~= nil)
    if request.last and site.state == 'seeding' then site.state = 'running' end
  end
  site.save()
end
return '{}'
