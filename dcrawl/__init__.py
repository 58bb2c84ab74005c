"""A same-host web crawler for one laptop or a fleet."""
