-- Pages that match an exclusion which `adjust` has added wait in `excluded`, until one is lifted.
--
-- Lua cannot match the patterns. It only remembers which were in force, as of which revision of the
-- crawl's options. If one has gone, it schedules all those pages again, and workers send back the
-- ones that another pattern still matches.

local schedule = require('schedule')
local site = require('site')
local tasks = require('tasks')

local exclusions = {}

local revision, in_force = request.limits.revision or 0, request.limits.exclusions or {}

local function note_patterns()
  site.excluded_by, site.excluded_revision = cjson.encode(in_force), revision
end

local function is_in_force(pattern)
  for _, other in ipairs(in_force) do
    if other == pattern then return true end
  end
  return false
end

-- Looks for lifted patterns, if the worker knows of newer options than the site does.
function exclusions.catch_up()
  if not site.excluded_by or revision <= site.excluded_revision then return end
  for _, pattern in ipairs(cjson.decode(site.excluded_by)) do
    if not is_in_force(pattern) then site.to_readmit = site.excluded end
  end
  note_patterns()
end

-- Returns whether a worker's decision to exclude holds. It may have been made by older options.
function exclusions.accept(decided_at)
  if decided_at < math.max(revision, site.excluded_revision) then return false end
  note_patterns()
  return true
end

-- Schedules a batch of the excluded pages again, after a pattern has been lifted.
function exclusions.readmit()
  local count = site.take_batch('to_readmit', BATCH)
  if count == 0 then return end
  for _, task in ipairs(tasks.take('excluded', count)) do schedule.add(task, 'excluded') end
end

return exclusions
