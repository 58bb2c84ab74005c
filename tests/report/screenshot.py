"""Crawls a made-up plant nursery, and photographs its report for the manual.

python -m tests.report.screenshot docs/images/report.png
"""

import random
import sys
import tempfile
from pathlib import Path

from tests.support.browser import chromium
from tests.support.commands import Commands
from tests.support.website import Answer, Website, moved

HOME = "http://nursery.example"
ADVICE = (
    "plant in moist well drained soil with full sun or light shade and water deeply through the"
    " first summer then mulch each spring cut back old stems after flowering to keep a tidy shape"
    " hardy leaves roots frost border pot bees scent autumn seed divide compost"
)
RANGES = {
    "ferns": ["maidenhair", "ostrich", "lady", "royal", "shield", "holly", "oak", "sword"],
    "roses": ["damask", "moss", "tea", "musk", "rambling", "climbing", "wild", "bourbon"],
    "herbs": ["basil", "thyme", "sage", "mint", "dill", "chives", "fennel", "sorrel"],
    "grasses": ["feather", "fountain", "quaking", "blue", "moor", "switch", "hair", "reed"],
}
MENU = {"/": "Home", "/journal/1": "Journal", "/delivery": "Delivery", "/basket": "Basket"}
MENU |= {f"/{name}/": name.title() for name in RANGES}


def nursery():
    """Routes for a `Website` that is used as a proxy, so that it can play other hosts too."""
    rng = random.Random(4)
    routes = {}

    def add(path, title, links=None, more="", text=None):
        text = text or " ".join(rng.choices(ADVICE.split(), k=300))
        padding = " " * int(rng.lognormvariate(10.2, 0.7))
        body = (
            f"<!doctype html><title>{title}</title><meta name=description content='On {title}'>"
            f"<nav>{_anchors(MENU)}</nav><main><h1>{title}</h1><p>{text}</p>{more}"
            f"{_anchors(links or {})}</main>{padding}"
        )
        routes[HOME + path] = Answer(body, delay=min(rng.lognormvariate(-2.4, 0.8), 0.8))
        return text

    add("/", "The Nursery", {"/spring-sale": "Spring sale", "/about": "About us"})
    add("/about-us", "About us", {"http://growers.example/members/212": "Growers' guild"})
    add("/delivery", "Delivery", {"http://parcels.example/track": "Track"}, "<p id=zones>Zones")
    for name, plants in RANGES.items():
        add(f"/{name}/", name.title(), {f"/{name}/{plant}": plant.title() for plant in plants})
        routes[f"{HOME}/{name}/?sort=price"] = routes[f"{HOME}/{name}/"]
        for plant in plants:
            links = {f"/{name}/?sort=price": "By price", "/delivery#zones": "Zones"}
            if name == "ferns":
                links["/guides/shade-gardens"] = "Planting in shade"
            if name == "roses":
                links["/delivery#bare-root"] = "Bare-root delivery"
            if name != "herbs":
                links["/sizes"] = "Pot sizes"
            add(f"/{name}/{plant}", f"{plant} {name}".title(), links, f"<img src=/img/{plant}.jpg>")
            photo = b"." * rng.randrange(40_000, 540_000)
            routes[f"{HOME}/img/{plant}.jpg"] = Answer(
                photo, headers={"Content-Type": "image/jpeg"}
            )
    for n in range(1, 5):
        posts = {f"/journal/week-{week}": f"Week {week}" for week in range(6 * n - 5, 6 * n + 1)}
        add(f"/journal/{n}", "Journal", posts | ({f"/journal/{n + 1}": "Older"} if n < 4 else {}))
    for week in range(1, 25):
        links = {"/workshops": "Book a workshop"} if week % 8 == 0 else {}
        add(f"/journal/week-{week}", f"Week {week} in the garden", links)
    card = add("/gift-card", "Gift card")
    add("/gift-voucher", "Gift voucher", text=card)
    add("/open-day", "")

    listed = "\n".join(url for url in routes if "?" not in url and "/img/" not in url)
    routes[f"{HOME}/journal/4"].delay = routes[f"{HOME}/roses/tea"].delay = 1.2
    del routes[f"{HOME}/img/sorrel.jpg"]
    return routes | {
        f"{HOME}/robots.txt": Answer("User-agent: *\nDisallow: /basket"),
        f"{HOME}/sitemap.xml": Answer(listed),
        f"{HOME}/about": moved("/about-us"),
        f"{HOME}/spring-sale": moved("/offers"),
        f"{HOME}/offers": moved("/spring-sale"),
        f"{HOME}/sizes": moved("/help/pot-sizes"),
        f"{HOME}/workshops": Answer(status=500),
        "http://parcels.example/track": Answer(status=403),
    }


def _anchors(links):
    return " ".join(f'<a href="{href}">{text}</a>' for href, text in links.items())


def main(picture):
    site = Website(nursery())
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        dcrawl = Commands(Path(folder))
        options = "--audit", "--check-external", "--assets", "--sitemaps", "--proxy", site.origin
        dcrawl("crawl", HOME, "-o", "pages.jsonl", *options)
        dcrawl("report", "pages.jsonl", "-o", "report.html")
        tab = browser.new_page(viewport={"width": 1360, "height": 900})
        tab.goto(Path(folder, "report.html").as_uri())
        tab.screenshot(path=picture)
    site.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
