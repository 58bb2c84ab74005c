"""--render: runs a fetched page in the browser, and reads its record from the result."""

from dcrawl._worker.extensions.render.pool import RenderPool, has_browser

__all__ = ["RenderPool", "has_browser"]
