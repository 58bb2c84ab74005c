-- Begins the generation in which the registry has put the site on the agenda: see reopen_sites.lua.
-- The site runs, and takes up the work that was left with it. With none, it ends at its next exchange.
--
-- In:   the generation, and the crawl's limits, which are at least as new.
-- Guarantee: safe to repeat. From here on, no worker commits by an older scope or older limits.

local health = require('health')
local key = require('keys')
local seeds = require('seeds')
local site = require('site')

if (site.state == 'running' or site.state == 'done') and request.generation > site.generation then
  call('HSET', key.site, 'generation', request.generation)  -- a write that a full Redis refuses
  if site.state == 'done' then health.reset() end
  site.state, site.generation = 'running', request.generation
  site.rules_version = site.rules_version + 1
  site.to_seed = call('LLEN', key.added)
  seeds.take_added()
  site.save()
end
return '{}'
