"""All shared state, and the only code that talks to Redis.

Every change of that state is a script in `lua/`. To read them, start with `site/lib/tasks.lua`,
and go on to `site/exchange.lua`.
"""
