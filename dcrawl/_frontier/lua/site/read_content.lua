-- Reads the content of up to `count` records from `start`, with '' for any that is drained.
--
-- Out:  a plain list, since content is binary. It stops early if that is large. Writes nothing.

local key = require('keys')
local site = require('site')

local MOST_BYTES, STEP = 1000000, 10

local contents, bytes = {}, 0
for i = 1, math.min(request.count, site.drained - request.start) do contents[i] = '' end
while #contents < request.count and bytes < MOST_BYTES do
  local first = request.start + #contents - site.drained
  local last = first + math.min(STEP, request.count - #contents) - 1
  local part = call('LRANGE', key.contents, first, last)
  if #part == 0 then break end
  for _, content in ipairs(part) do contents[#contents + 1], bytes = content, bytes + #content end
end
return contents
