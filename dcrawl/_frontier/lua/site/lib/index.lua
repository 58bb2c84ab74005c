-- Where each unfinished page is, by its URL. Only a crawl with a spider or --prefer keeps this,
-- since there a page that was claimed long ago can yet be preferred, or be given a Follow.
--
-- An entry has these fields. A page that has failed keeps its entry, for a retry.
--
--     place         see tasks.lua; nil before it is claimed, and 'none' once it is skipped
--     task          its text, while it is in a place that `tasks.pull` can take it from
--     is_preferred  see preference.lua
--     needs_follow  a response that was requested without its Follow will not do

local key = require('keys')
local site = require('site')

local index = {is_kept = request.limits and request.limits.indexed}

local BLANK = '  '  -- an entry is stored as "flags place task"

local entries = {}  -- those that this script has read

local function parse(stored)
  local flags, place, task = string.match(stored or BLANK, '^(%a*) (%S*) (.*)')
  return {
    place = place ~= '' and place or nil, task = task,
    is_preferred = string.find(flags, 'p') ~= nil, needs_follow = string.find(flags, 'f') ~= nil,
  }
end

-- Reads many entries with one command, for the calls of `get` that are to come.
function index.load(urls)
  local missing = {}
  for _, url in ipairs(urls) do
    if not entries[url] then missing[#missing + 1] = url end
  end
  for i, stored in ipairs(read_fields(key.index, missing)) do
    entries[missing[i]] = parse(stored)
  end
end

function index.load_sources(commits)
  local urls = {}
  for _, commit in ipairs(commits) do urls[#urls + 1] = commit.source and commit.source.url end
  index.load(urls)
end

function index.get(url)
  if not entries[url] then index.load({url}) end
  return entries[url]
end

-- Keeps count of the preferred pages that are leased, or wait for another try.
local function count_if_open(entry, change)
  if entry.is_preferred and (entry.place == 'leases' or entry.place == 'delayed') then
    site.preferred_open = site.preferred_open + change
  end
end

function index.update(url, changes)
  if site.has_index == 0 then
    site.has_index = 1
    site.set_field(key.index, '-', BLANK)  -- so that the hash never goes, unless it is lost
  end
  local entry = index.get(url)
  count_if_open(entry, -1)
  for name, value in pairs(changes) do entry[name] = value end
  count_if_open(entry, 1)
  local flags = (entry.is_preferred and 'p' or '') .. (entry.needs_follow and 'f' or '')
  site.set_field(key.index, url, flags .. ' ' .. (entry.place or '') .. ' ' .. entry.task)
end

function index.remove(url)
  count_if_open(index.get(url), -1)
  entries[url] = parse(nil)
  site.remove_field(key.index, url)
end

return index
