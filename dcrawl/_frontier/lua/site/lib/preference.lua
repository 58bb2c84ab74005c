-- Preferred pages are fetched first, and are first in line for max_pages.
--
-- The mark is in a page's entry in the index, so it lasts through retries and lost workers.
-- `tasks.move` goes by it, and `schedule.add` makes room for a page that has it.

local index = require('index')
local key = require('keys')
local schedule = require('schedule')
local site = require('site')
local sitemaps = require('sitemaps')
local tasks = require('tasks')

local preference = {}

-- Of the places under max_pages, for the redirects of each preferred page that is not answered yet.
local PLACES_KEPT = 4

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

-- How many ordinary pages may be leased along with so many preferred ones. A leased page cannot be
-- displaced, so the last ones under max_pages wait while a preferred page may yet need their places.
function preference.ordinary_room(just_taken)
  local limit = request.limits.max_pages or math.huge
  if site.scheduled - site.checks < limit then return math.huge end
  if sitemaps.are_searched() then return 0 end
  local kept = PLACES_KEPT * (site.preferred_open + just_taken)
  return kept > 0 and math.max(0, call('ZCARD', key.displaceable) - kept) or math.huge
end

return preference
