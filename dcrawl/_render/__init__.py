"""Renders pages in a headless Chromium that has no network access.

The worker fetches a page as usual, and hands it over as a Job. Each request that the page makes
comes back as a Wanted, which the worker fetches under the crawl's rules, or refuses. The Job ends
in one Rendered. Playwright is imported with the first Job.
"""

from dcrawl._render.installed import why_no_browser
from dcrawl._render.messages import AT_ONCE, Answer, Job, Rendered, Wanted
from dcrawl._render.renderer import Renderer

__all__ = ["AT_ONCE", "Answer", "Job", "Rendered", "Renderer", "Wanted", "why_no_browser"]
