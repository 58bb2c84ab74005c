-- Reads the content of up to `count` records from `start`, with '' for any that is drained.
--
-- Out:  a plain list, since content is binary. It stops short of `most_bytes`, unless one entry
--       alone is larger. It is empty if the first record has been forgotten. Writes nothing.

local key = require('keys')
local site = require('site')

local LONGEST_STEP = 10

if request.start < site.forgotten then return {} end
local contents, bytes, largest = {}, 0, 0
for i = 1, math.min(request.count, site.drained - request.start) do contents[i] = '' end
local step = 1  -- until the size of the entries is known
while #contents < request.count and step > 0 do
  local first = request.start + #contents - site.drained
  local last = first + math.min(step, request.count - #contents) - 1
  local part = call('LRANGE', key.contents, first, last)
  if #part == 0 then break end
  for _, content in ipairs(part) do
    if bytes > 0 and bytes + #content > request.most_bytes then return contents end
    contents[#contents + 1], bytes, largest = content, bytes + #content, math.max(largest, #content)
  end
  step = math.min(LONGEST_STEP, math.floor((request.most_bytes - bytes) / (largest + 1)))
end
return contents
