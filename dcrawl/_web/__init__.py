"""The rules of the web, as pure functions: no I/O happens in this package."""
