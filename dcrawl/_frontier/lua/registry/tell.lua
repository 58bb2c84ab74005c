-- tell: news of a crawl that no site can add up by itself.
--
-- In:   the Backlog of some sites; pages finished over the last so many ms; mishaps among them.
-- Guarantee: a Backlog's two totals only grow, so a late or repeated one changes nothing. The rest
-- is for the eye, and a repeat counts twice.

--include registry/state

local MOST_STEPS, MOST_MISHAPS = 240, 50

local crawl = find(request.name, request.id)
if not crawl or crawl.state == 'deleting' then return '{}' end
local keys = keys_of(crawl.name)

for site, news in pairs(request.backlogs) do
  local added, drained = string.match(call('HGET', keys.backlogs, site) or '0 0', '(%d+) (%d+)')
  local before = added - drained
  added, drained = math.max(added + 0, news[1]), math.max(drained + 0, news[2])
  call('HSET', keys.backlogs, site, string.format('%.0f %.0f', added, drained))
  update(crawl, {backlog = string.format('%.0f', (crawl.backlog or 0) + added - drained - before)})
end

-- The steps double in length whenever there would be too many.
local function step_for(elapsed)
  local step = tonumber(crawl.step) or 1000
  while elapsed >= step * MOST_STEPS do
    local steps = read_hash(keys.steps)
    call('DEL', keys.steps)
    for number, pages in pairs(steps) do
      call('HINCRBYFLOAT', keys.steps, math.floor(number / 2), pages)
    end
    step = 2 * step
    update(crawl, {step = step})
  end
  return step
end

if request.pages > 0 then
  local last = math.max(1, math.min(now, tonumber(crawl.ended or now)) - crawl.created)
  local first, step = math.max(0, last - math.max(1, request.over)), step_for(last)
  for number = math.floor(first / step), math.ceil(last / step) - 1 do
    local overlap = math.min(last, (number + 1) * step) - math.max(first, number * step)
    local pages = string.format('%.3f', request.pages * overlap / (last - first))
    call('HINCRBYFLOAT', keys.steps, number, pages)
  end
end

for _, mishap in ipairs(request.mishaps) do call('LPUSH', keys.mishaps, now .. ' ' .. mishap) end
call('LTRIM', keys.mishaps, 0, MOST_MISHAPS - 1)
return '{}'
