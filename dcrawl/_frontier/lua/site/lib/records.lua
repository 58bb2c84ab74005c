-- Storing a finished page's record, and withdrawing one so that its URL can have another.
--
-- A record's position never changes. The front of the list may have been forgotten, which is to say
-- deleted once its reader had saved it, so the record's index is its position less `site.forgotten`.

local content = require('content')
local follows = require('follows')
local index = require('index')
local key = require('keys')
local site = require('site')
local tasks = require('tasks')

local records = {}

-- Blanks a record, and takes back its tallies, which are joined by commas. Returns whether it was
-- still there; if so, the caller must move its task from 'records'.
function records.withdraw(position, tallies)
  site.flush()
  local offset = position - site.forgotten
  if offset < 0 then
    if call('HSETNX', key.site, 'withdrawn:' .. position, 1) == 0 then return false end
  elseif call('LINDEX', key.records, offset) == '' then
    return false
  else
    call('LSET', key.records, offset, '')
  end
  for name in string.gmatch(tallies, '[^,]+') do site.tally(name, -1) end
  return true
end

-- Whether `last` is still the record before that position. It may not be after a failover.
function records.is_as_read(position, last)
  local offset = position - 1 - site.forgotten
  return offset < 0 or call('LINDEX', key.records, offset) == last
end

function records.forget_before(position)
  if position <= site.forgotten then return end
  site.flush()
  call('LTRIM', key.records, position - site.forgotten, -1)
  site.forgotten = position
  if position == site.record_count() then site.lasting_keys = site.lasting_keys - 1 end
end

-- Deletes what a site needs only while it runs or has records, once neither is so. If it is opened
-- again, its workers make a new dictionary, and a rescan can bring `edges` back (see links.lua).
function records.shrink_if_all_forgotten()
  if site.state ~= 'done' or site.forgotten == 0 or site.forgotten < site.record_count() then return end
  call('HDEL', key.site, 'dictionary')
  site.dictionaries = 0
  if site.summarized >= site.forgotten and call('UNLINK', key.edges) == 1 then
    site.lacks_edges, site.lasting_keys = 1, site.lasting_keys - 1
  end
end

-- A retry can find a link to a URL that is being checked, or was. The page then takes the place of
-- the check, whether that has finished or not. `checked` has 'page', or "position tally".
function records.replace_check(id)
  if site.round == 0 and site.checks == 0 then return end  -- unless restored, checks come later
  local position, tally = string.match(call('HGET', key.checked, id) or '', '(%S+) (%S+)')
  if position and records.withdraw(position, tally) then tasks.move(tasks.CHECK, 'records', nil) end
  call('HSET', key.checked, id, 'page')
end

-- A site that turns the crawler away for good ends on a run of refusals. `refused_at_end` rises with
-- each, and falls with each page that is served, since pages finish a little out of order. Refusals
-- of URLs that are usually closed, such as /admin, are counted apart.
function records.count_refusal(commit)
  if commit.refusal == 'expected' then site.tally('pages:closed', 1) end
  if commit.refusal == 'unexpected' then site.refused_at_end = site.refused_at_end + 1 end
end

-- False in a retry, which repeats all the refusals in a row.
local function is_first_pass()
  return site.retries_file == 0 and (site.round == 0 or request.limits.purpose == 'pages')
end

-- Drops what was kept for an unfinished page, unless it has failed and a retry will need that.
local function close_entry(commit)
  local url = commit.source.url
  if commit.retry_task then return index.update(url, {place = 'records'}) end
  index.remove(url)
  if site.follows > 0 then follows.forget(url) end
end

-- Keeps the latest example for each cause, so that none is of a page which a retry has mended.
local function note_missing(examples)
  local kept = cjson.decode(site.missing or '{}')
  for cause, example in pairs(examples) do kept[cause] = example end
  site.missing = cjson.encode(kept)
end

-- Stores the record of a FinishPage commit. The payload is the record, and then its content.
function records.store(task, from, commit, payload, original)
  local is_check = tasks.is_check(task)
  if is_check and call('HGET', key.checked, commit.source.id) == 'page' then
    return tasks.move(task, from, nil)
  elseif not is_check then
    records.replace_check(commit.source.id)
  end

  if commit.retry_task or is_check then
    local where = site.record_count() .. ' ' .. (commit.retry_tallies or commit.tallies[1])
    if commit.retry_task then site.append(key.failed, where .. ' ' .. commit.retry_task) end
    if is_check then call('HSET', key.checked, commit.source.id, where) end
  end
  local size = commit.content_size
  local record = size and string.sub(payload, 1, -size - 1) or payload
  tasks.move(task, from, 'records', nil, original .. ' ' .. record)
  if index.is_kept and not is_check then close_entry(commit) end
  if request.limits.content_limit then
    -- The same body can give other items, since a handler also sees the URL and the `meta`.
    local is_kept = size and (commit.items or original == '' or not request.limits.skip_duplicates)
    content.store(is_kept and string.sub(payload, -size) or '')
  end
  if commit.source.may_be_original then site.good_url = commit.source.url end
  if commit.fetched then
    site.fetched = site.fetched + 1
    if site.refused_at_end > 0 and not is_check then site.refused_at_end = site.refused_at_end - 1 end
  elseif is_first_pass() then
    records.count_refusal(commit)
  end
  for _, name in ipairs(commit.tallies or {}) do site.tally(name, 1) end
  if commit.missing then note_missing(commit.missing) end
  -- A record with items has not failed, so no retry takes these back.
  if commit.items then site.tally('content:items', commit.items) end
end

return records
