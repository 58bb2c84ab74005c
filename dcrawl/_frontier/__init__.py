"""All shared state, and the only code that talks to Redis.

The transitions are in `lua/`. Start with `lua/site/state.lua`, then `lua/site/exchange.lua`.
"""
