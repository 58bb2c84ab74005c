-- Adds up the figures of a crawl that no single site knows.
--
-- In:   the Backlog of some sites; pages finished over the last so many ms; errors among them.
-- Guarantee: a Backlog's two totals only grow, so a late or repeated one changes nothing. The other
-- figures are only for display, and a repeat counts them twice.

local crawls = require('crawls')

local MOST_ERRORS = 50

local crawl = crawls.find(request.name, request.id)
if not crawl or crawl.state == 'deleting' then return '{}' end
local keys = crawl.keys

for site, backlog in pairs(request.backlogs) do
  local added, drained = string.match(call('HGET', keys.backlogs, site) or '0 0', '(%d+) (%d+)')
  local before = added - drained
  added, drained = math.max(added + 0, backlog[1]), math.max(drained + 0, backlog[2])
  call('HSET', keys.backlogs, site, string.format('%.0f %.0f', added, drained))
  local total = (crawl.backlog or 0) + added - drained - before
  crawls.update(crawl, {backlog = string.format('%.0f', total)})
end

-- Pages are counted in steps of time, which double in length whenever there would be too many.
local function step_for(elapsed)
  local step = tonumber(crawl.step) or 1000
  while elapsed >= step * request.most_steps do
    local steps = read_hash(keys.steps)
    call('DEL', keys.steps)
    for number, pages in pairs(steps) do
      call('HINCRBYFLOAT', keys.steps, math.floor(number / 2), pages)
    end
    step = 2 * step
    crawls.update(crawl, {step = step})
  end
  return step
end

if request.pages > 0 then
  crawls.update(crawl, {progressed = math.min(now, tonumber(crawl.ended or now))})
  local last = math.max(1, math.min(now, tonumber(crawl.ended or now)) - crawl.created)
  local first, step = math.max(0, last - math.max(1, request.over)), step_for(last)
  for number = math.floor(first / step), math.ceil(last / step) - 1 do
    local overlap = math.min(last, (number + 1) * step) - math.max(first, number * step)
    local pages = string.format('%.3f', request.pages * overlap / (last - first))
    call('HINCRBYFLOAT', keys.steps, number, pages)
  end
end

for _, text in ipairs(request.errors) do call('LPUSH', keys.recent_errors, now .. ' ' .. text) end
call('LTRIM', keys.recent_errors, 0, MOST_ERRORS - 1)
return '{}'
