"""Hashes a text without the parts of its URLs that differ from one response to the next."""

import re
from collections.abc import Sequence
from functools import cache

import msgspec
from xxhash import xxh3_64_hexdigest

from dcrawl._web.params import ParamFilter
from dcrawl._web.sessions import may_have_id, session_free_urls

# It ends before a fragment, and at a bracket or parenthesis that belongs to a Markdown link.
_URL = re.compile(
    r"""https?:// [\w.:\[\]-]++ /
        (?: [^\0-\x20\x7f-\U0010ffff<>"\#()\]]++ | \](?!\() | \( (?:[\w%,.-]|\(\w*+\))*+ \) )*+""",
    re.ASCII | re.VERBOSE,
)
# Cloudflare hides an e-mail address under a new key, its first byte, in each response.
_MASKED_ADDRESS = re.compile(r"(?<=/cdn-cgi/l/email-protection#)(?:[\da-f]{2})++", re.ASCII)
_filter_of = cache(ParamFilter)


def hash_of(value: object) -> str:
    return xxh3_64_hexdigest(msgspec.json.encode(value))


def without_noise(text: str, ignore_param: Sequence[str]) -> str:
    """Take ignored parameters, session ids and masks out of the URLs in Markdown, HTML or text."""
    if "/cdn-cgi/" in text:
        text = _MASKED_ADDRESS.sub(_unmasked, text)
    if not (ignore_param or "&amp;" in text or may_have_id(text)):
        return text
    found = {url: url.replace("&amp;", "&") for url in _URL.findall(text)}
    shortened = session_free_urls(list(found.values()))
    drop = _filter_of(tuple(ignore_param))
    tidied = {written: drop(shortened[url]) for written, url in found.items()}
    if all(written == url for written, url in tidied.items()):
        return text
    return _URL.sub(lambda url: tidied[url[0]], text)


def _unmasked(masked: re.Match[str]) -> str:
    key, *address = bytes.fromhex(masked[0])
    return bytes(byte ^ key for byte in address).hex()


def content_hash_of(markdown: str, ignore_param: Sequence[str]) -> str:
    return hash_of(without_noise(markdown, ignore_param))
