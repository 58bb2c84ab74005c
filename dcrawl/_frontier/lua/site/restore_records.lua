-- Loads what an earlier run recorded into a resumed crawl, while its site is still seeding.
--
-- In:   commits without leases. First come all the records (FinishPage), and only then their links
--       (AddLinks), so that no recorded page can be queued again.
-- Guarantee: safe to repeat.

local key = require('keys')
local links = require('links')
local records = require('records')
local seen = require('seen')
local site = require('site')
local tasks = require('tasks')

if site.state == 'seeding' then
  for i, commit in ipairs(request.commits) do
    local source = commit.source
    if commit.action == 'add_links' then
      links.take(commit)
    elseif seen.claim(source.id) then
      if request.limits.max_depth then call('HSET', key.depths, source.id, source.depth) end
      if commit.family then call('HINCRBY', key.families, commit.family, 1) end
      site.note = site.note or commit.note or false
      records.store(tasks.PAGE, nil, commit, ARGV[1 + i], records.original_of(source))
    end
  end
  site.save()
end
return '{}'
