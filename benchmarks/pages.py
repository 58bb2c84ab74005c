"""The pages of a made-up site: 6 to 10 KB and about 40 links each, the same on every run.

A page links to the site's navigation (18), to other sites (2), to its section's lead pages (8),
to its neighbours (6) and to pages anywhere on the site (6).
"""

import random
from collections.abc import Sequence

FAR_LINKS = 6

_SECTION_SIZE = 250
_TOPICS = "guides products reviews support recipes travel science culture".split()  # noqa: SIM905
_WORDS = """
    about across autumn balance basket before bridge bright careful change choose city coast common
    copper design detail early engine evening family field forest garden gentle glass harbour house
    island journey kitchen light little local market measure method modern morning mountain natural
    network number orange paper pattern people planet practice quiet reason river season simple
    small spring station stone street summer system table timber travel useful valley water window
    winter wooden the the the of of and and to in a is for with on that from by
""".split()  # noqa: SIM905

_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="description" content="{summary}">
<title>{title} | The Almanac</title>
<link rel="stylesheet" href="/static/site.css">
<script defer src="/static/site.js"></script>
</head>
<body class="page page-{number}">
<header class="masthead"><nav aria-label="Main"><ul class="menu">
{menu}
</ul></nav></header>
<div class="layout">
<aside class="sidebar"><h2>In this section</h2><ul>
{section}
</ul></aside>
<main id="content"><article>
<h1>{title}</h1>
<figure><img src="/media/{number}.jpg" alt="{title}" width="640" height="360"></figure>
{text}
</article>
<nav class="pager" aria-label="Nearby"><ul>
{neighbours}
</ul></nav></main>
</div>
<footer><ul class="menu">
{footer}
<li><a href="https://social.example/almanac" rel="me">Follow us</a></li>
<li><a href="https://licences.example/by/4.0/">Licence</a></li>
</ul><p>&copy; The Almanac &middot; <a href="#content">Back to top</a></p></footer>
</body>
</html>
"""


class Pages:
    def __init__(self, count: int) -> None:
        chance = random.Random(0)
        slugs = ["-".join(chance.sample(_WORDS[:60], 3)) for _ in range(count)]
        self._titles = [slug.replace("-", " ").capitalize() for slug in slugs]
        self.paths = [
            f"/{_TOPICS[n // _SECTION_SIZE % len(_TOPICS)]}/{slug}-{n}.html" if n else "/index.html"
            for n, slug in enumerate(slugs)
        ]

    def html(
        self, number: int, home: str = "", near: str = "", far: Sequence[str] = ("",) * FAR_LINKS
    ) -> str:
        """`home`, `near` and `far` go before the paths of navigation, nearby and random links."""
        chance, count = random.Random(number), len(self.paths)
        lead = number - number % _SECTION_SIZE
        navigation = [place * count // 18 for place in range(18)]
        parts = {
            "number": number,
            "title": self._titles[number],
            "summary": _sentence(chance),
            "menu": self._list(navigation[:12], home),
            "footer": self._list(navigation[12:], home),
            "section": self._list(range(lead, lead + 8), near),
            "neighbours": self._list([number + step for step in (-3, -2, -1, 1, 2, 3)], near),
        }
        text = [
            f"<p>{_sentence(chance)} See {self._link(chance.randrange(count), prefix)}.</p>"
            for prefix in far
        ]
        # A prefix is an instruction to the server, and much longer than what it will put there.
        unserved = 18 * len(home) + 14 * len(near) + sum(map(len, far))
        size = chance.randrange(6_000, 9_600) + unserved - len(_PAGE.format(text="", **parts))
        while sum(map(len, text)) < size:
            first, stressed, last = (_sentence(chance) for _ in range(3))
            text.insert(chance.randrange(len(text)), f"<p>{first} <em>{stressed}</em> {last}</p>")
        return _PAGE.format(text="\n".join(text), **parts)

    def _link(self, number: int, prefix: str) -> str:
        number %= len(self.paths)
        return f'<a href="{prefix}{self.paths[number]}">{self._titles[number]}</a>'

    def _list(self, numbers: Sequence[int], prefix: str) -> str:
        return "\n".join(f'<li class="item">{self._link(n, prefix)}</li>' for n in numbers)


def _sentence(chance: random.Random) -> str:
    return " ".join(chance.choices(_WORDS, k=chance.randint(8, 16))).capitalize() + "."
