-- The site's cookies, which all workers share. To Redis each is only a key and a text.

local key = require('keys')
local site = require('site')

local cookies = {}

local MOST_COOKIES = 200

-- `changes` maps keys to texts, and the key of a deleted cookie to ''.
function cookies.change(changes)
  for name, cookie in pairs(changes) do
    if cookie == '' then
      call('HDEL', key.cookies, name)
    elseif call('HLEN', key.cookies) < MOST_COOKIES or call('HEXISTS', key.cookies, name) == 1 then
      call('HSET', key.cookies, name, cookie)
    end
  end
  site.cookie_version = site.cookie_version + 1
end

-- Adds all cookies to the reply, if the worker's copy is out of date.
function cookies.add_to(reply)
  reply.cookie_version = site.cookie_version
  if site.cookie_version ~= (request.cookie_version or 0) then
    reply.cookies = unless_empty(call('HVALS', key.cookies))
  end
end

return cookies
