"""A Tree with something for each crawl option to find, which knows what a crawl must record."""

import math

from tests.faults.tree import Tree
from tests.support.website import Answer, html, moved, plain

SIZE = 1200  # so the last pages are four clicks deep
IMAGES = 30
FAILING = {10, 45, 183}
# Once page 10 is mended, it is a shorter way to a page that has been crawled already.
SHORTCUTS = {10: ["/111"]}
REDIRECTS = {f"/moved/{number}": f"/{number}" for number in range(7, SIZE, 7)}
# No link leads to most of these.
SITEMAP = [f"/{number}" for number in range(SIZE - 5, SIZE + 20)]


def text_of(number):
    return " ".join(f"This is sentence {count} of page {number}." for count in range(20))


class RichTree(Tree):
    """Each page has text, an image, and a link to the Tree `elsewhere`.

    Every seventh is linked through a redirect. The FAILING answer 500 until `is_mended` is set.
    """

    def __init__(self, elsewhere, allowed):
        super().__init__(SIZE, allowed)
        self.elsewhere = elsewhere
        self.is_mended = False
        image = Answer(b"image", headers={"Content-Type": "image/png"})
        self.routes |= {self._image_on(number): image for number in range(IMAGES)}
        self.routes |= {path: moved(target) for path, target in REDIRECTS.items()}
        self.routes["/sitemap.xml"] = plain("\n".join(map(self.url, SITEMAP)))

    def links_on(self, number):
        links = super().links_on(number) + SHORTCUTS.get(number, [])
        return [f"/moved{link}" if f"/moved{link}" in REDIRECTS else link for link in links]

    def page(self, number):
        if self._fails(number):
            return Answer(status=500)
        links = html(*self.links_on(number), self._external_link_on(number)).body
        return Answer(f'{links}<img src="{self._image_on(number)}"><p>{text_of(number)}</p>')

    def expected(self, max_depth=math.inf, sitemaps=False, check_external=False, assets=False, **_):
        """From each URL that a crawl with these options reaches to its HTTP status."""
        statuses = {}
        level, depth = {"/0", *(SITEMAP if sitemaps else [])}, 0
        while level and depth <= max_depth:
            # To follow a redirect is no click.
            statuses |= {self.url(path): 301 for path in level if path in REDIRECTS}
            links = set()
            for number in {int(REDIRECTS.get(path, path)[1:]) for path in level}:
                statuses[self.url(f"/{number}")] = 500 if self._fails(number) else 200
                if self._fails(number):
                    continue
                links.update(self.links_on(number))
                if assets:
                    statuses[self.url(self._image_on(number))] = 200
                if check_external:
                    statuses[self._external_link_on(number)] = 200
            level, depth = {path for path in links if self.url(path) not in statuses}, depth + 1
        return statuses

    def _fails(self, number):
        return number in FAILING and not self.is_mended

    def _image_on(self, number):
        return f"/{number % IMAGES}.png"

    def _external_link_on(self, number):
        return self.elsewhere.url(f"/{number % self.elsewhere.size}")
