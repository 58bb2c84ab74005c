"""The site that the stored crawls are of. It must never change: a proxy plays it for the tests."""

from tests.support.website import Answer, html, moved, plain

HOME = "http://site.test/"
PARTS = "parts/part-{n}.parquet"
SIZE = 400
URLS = {HOME, f"{HOME}start", f"{HOME}broken", *(f"{HOME}{n}" for n in range(1, SIZE))}


def routes(until=None):
    """A tree of pages. The later ones are held back `until` it is set."""
    pages = {
        f"{HOME}robots.txt": plain("User-agent: *\nDisallow: /private"),
        HOME: moved("/start"),
        f"{HOME}start": Answer(
            '<a href="/1"></a><a href="/broken"></a><a href="/private"></a>',
            headers={"Content-Type": "text/html", "Set-Cookie": "visit=1"},
        ),
    }
    for n in range(1, SIZE):
        children = [f"/{child}" for child in (2 * n, 2 * n + 1) if child < SIZE]
        held = until if n >= SIZE // 2 else None
        pages[f"{HOME}{n}"] = html(*children, "https://other.test/", title=f"é {n}", until=held)
    return pages
