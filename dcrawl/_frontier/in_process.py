"""Redis inside this process: fakeredis, set up to run the same few scripts very often.

fakeredis compiles a script anew for every call, checks all of Lua's globals before each command
that the script gives, and collects all garbage after it. That is more work than the script itself.
All that avoids it here is plain Lua, sent by EVAL. It counts on fakeredis to keep one interpreter
between calls, and if that changes, scripts only get slower.
"""

import functools

import fakeredis

from dcrawl._frontier.scripts import Script, load_script

_SET_UP = """
collectgarbage = function() end  -- Lua still collects as it goes

local globals, inherited = _G, {}
for name, value in pairs(globals) do inherited[name] = value end
setmetatable(globals, {__index = inherited})
for name in pairs(inherited) do globals[name] = nil end
"""

# A compiled script is kept in the table `redis`, since a new global would be refused.
_COMPILE_AND_RUN = "redis.script_{sha} = function()\n{source}\nend return redis.script_{sha}()"
_RUN = "if redis.script_{sha} then return redis.script_{sha}() end return {{err = 'NOSCRIPT '}}"


class InProcessRedis(fakeredis.FakeRedis):
    def __init__(self) -> None:
        super().__init__(server=fakeredis.FakeServer(), driver_info=None)
        self.eval(_SET_UP, 0)

    @staticmethod
    @functools.cache
    def load_script(name: str) -> Script:
        """Return the script in a form that is compiled only once."""
        (_, source), (_, sha) = load_script(name)
        return Script(
            in_full=("EVAL", _COMPILE_AND_RUN.format(sha=sha, source=source)),
            if_known=("EVAL", _RUN.format(sha=sha)),
        )
