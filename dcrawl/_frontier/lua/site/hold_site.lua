-- Keeps a site from ending, and so its crawl, while the submit has more sites to add; or lets it go.
--
-- The submit takes a lease that never runs out, on a task that no worker is given. Workers of every
-- release leave such a site running.
--
-- In:   whether the submit `holds` the site.
-- Guarantee: safe to repeat.

local key = require('keys')
local site = require('site')
local tasks = require('tasks')

local NEVER = '9000000000000000'

local task = tasks.format('submit', '-', {depth = 0, hops = 0, parent = '-'})
local lease = 'submit ' .. task

if site.state == 'running' then
  if not request.holds then
    if call('ZREM', key.leases, lease) == 1 then tasks.move(task, 'leases', nil) end
  elseif not call('ZSCORE', key.leases, lease) then
    tasks.move(task, nil, 'leases', NEVER, lease)
  end
  site.save()
end
return '{}'
