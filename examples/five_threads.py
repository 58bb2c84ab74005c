"""Crawl one host to depth 3 on five threads. The site is made up, so no network is needed."""

import time

from dcrawl.local import crawl_concurrent

SITE = {
    "https://example.com/": ["/docs/", "/blog/", "/about", "https://elsewhere.example/"],
    "https://example.com/about": ["/", "mailto:hello@example.com"],
    "https://example.com/blog/": ["hello", "/docs/#top", "https://shop.example.com/"],
    "https://example.com/docs/": ["install", "guide/"],
    "https://example.com/docs/guide/": ["queues", "../install"],
    "https://example.com/docs/guide/queues": ["four-clicks-away"],
}


class SlowSite:
    """Stands in for code that downloads a page and lists its links."""

    def get_urls(self, url: str) -> list[str]:
        time.sleep(0.02)
        return SITE.get(url, [])


if __name__ == "__main__":
    urls = crawl_concurrent("https://example.com/", SlowSite(), max_workers=5, max_depth=3)
    print(*sorted(urls), sep="\n")
