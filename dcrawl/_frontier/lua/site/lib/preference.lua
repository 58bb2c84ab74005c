-- Preferred pages are fetched first, and are first in line for max_pages.
--
-- The mark is in a page's entry in the index, so it lasts through retries and lost workers.
-- `tasks.move` goes by it, and `schedule.add` makes room for a page that has it.

local index = require('index')
local schedule = require('schedule')
local tasks = require('tasks')

local preference = {}

-- Prefers these URLs, whether or not they have been claimed. One that is waiting moves ahead.
function preference.give(urls)
  index.load(urls)
  for _, url in ipairs(urls) do
    local entry = index.get(url)
    if not entry.is_preferred then index.update(url, {is_preferred = true}) end
    if entry.place == 'queue' then
      tasks.move(tasks.pull(url), 'queue', 'queue')
    elseif entry.place == 'reserve' then
      schedule.add(tasks.pull(url), 'reserve')
    end
  end
end

return preference
