"""A page's file reduced to its words, so that one text is recognized under many URLs."""

import re
from typing import NamedTuple, Self

_MARKUP = re.compile(
    r"<[a-zA-Z/!][^<>]*>|\]\([^\s()]*\)"
)  # tags, and the targets of Markdown links
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")  # in Chinese and Japanese, a character
_TOKEN = re.compile(r"[\w.:-]+", re.ASCII)
_DIGIT = re.compile(r"\d")
_URL = re.compile(r"""https?://[^\s<>()"#]+""")
_SHORTEST_ID = 6


class Text(NamedTuple):
    """The hashes leave out the page's path and its links' targets, which vary in a stand-in."""

    fingerprint: int  # also leaves out ids and times
    wording: int  # leaves out all numbers
    words: set[str]  # of the content, without numbers

    @classmethod
    def of(cls, url: str, document: bytes) -> Self:
        front_matter, _, body = document.decode(errors="replace").partition("\n---\n")
        fields = front_matter.split("\n", 2)[-1]  # those that follow the line with the URL
        body = _MARKUP.sub(" ", body)
        text = (fields + body).replace(path_of(url), "/")
        return cls(
            fingerprint=hash(_without_numbers(text, _SHORTEST_ID)),
            wording=hash(tuple(_WORD.findall(_without_numbers(text)))),
            words=set(_WORD.findall(_without_numbers(body))),
        )


def urls_in(document: bytes) -> set[str]:
    return set(_URL.findall(document.decode(errors="replace")))


def path_of(url: str) -> str:
    return "/" + "".join(url.split("/", 3)[3:])


def _without_numbers(text: str, shortest: int = 1) -> str:
    """Drop the tokens that have a digit, and at least `shortest` characters."""
    return _TOKEN.sub(lambda t: "" if len(t[0]) >= shortest and _DIGIT.search(t[0]) else t[0], text)
