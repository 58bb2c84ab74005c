-- Packs some entries of `bodies`: see lib/bodies.lua.
--
-- In:   the bodies' ids, their URLs and the ids of those; ARGV[2] is the block of the URLs.
-- Guarantee: each body is found under the same URL as before. Safe to repeat.

local bodies = require('bodies')
local site = require('site')

bodies.pack(request.ids, request.urls, request.url_ids, ARGV[2])
site.save()
return '{}'
