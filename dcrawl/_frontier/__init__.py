"""All of dcrawl's state in Redis, and the code that reads and changes it.

Every change of that state is a script in `lua/`. To read them, start with `site/lib/tasks.lua`,
and go on to `site/exchange.lua`.
"""
