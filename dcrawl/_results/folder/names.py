"""The file name for a URL. It follows from that URL alone, and no other URL has it.

A plain name is used as it is. Any other becomes a slug, `~`, and a hash. Plain names are in lower
case and have no `~`, so no two names collide, even where a file system ignores case.
"""

import hashlib
import re
from urllib.parse import unquote

SUFFIXES = {"markdown": ".md", "text": ".txt", "html": ".html"}  # in order of preference

_PLAIN = re.compile(r"[a-z0-9_]([a-z0-9._-]{0,78}[a-z0-9_-])?")
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)")  # Windows keeps these for itself
_ORIGIN = re.compile(r"http(s?)://([^:]+)(?::(\d{1,5}))?")
_LONGEST_SLUG = 60  # bytes
_LONGEST_FOLDERS = 400  # bytes, which leaves room under macOS's 1,024 for a whole path


def stem_of(url: str) -> str:
    """Return the path of the URL's file within the folder, without its suffix."""
    address, mark, query = url.partition("?")
    parts = address.split("/")
    if len(parts) < 4:  # no crawl gives such a URL, but a result file can hold anything
        return _hashed(url, url)
    origin, (*folders, last) = "/".join(parts[:3]), parts[3:]
    names = [_origin_name(origin), *map(_folder_name, folders)]
    if sum(len(name.encode()) + 1 for name in names) > _LONGEST_FOLDERS:
        return f"{names[0]}/{_hashed(last, url)}"
    return "/".join([*names, _file_name(last + mark + query)])


def _origin_name(origin: str) -> str:
    parts = _ORIGIN.fullmatch(origin)
    if parts is None or not _is_plain(parts[2]):
        return _hashed(origin.partition("://")[2], origin)
    is_secure, hostname, port = parts.groups()
    return "+".join(filter(None, (hostname, None if is_secure else "http", port)))


def _folder_name(segment: str) -> str:
    could_be_a_file = segment.endswith(tuple(SUFFIXES.values()))
    shown = segment.replace("#", " routes ")
    return segment if _is_plain(segment) and not could_be_a_file else _hashed(shown, segment)


def _file_name(rest: str) -> str:
    if not rest:
        return "index"
    return rest if _is_plain(rest) and rest != "index" else _hashed(rest, rest)


def _is_plain(name: str) -> bool:
    return bool(_PLAIN.fullmatch(name)) and not _DEVICE.match(name)


def _hashed(shown: str, identity: str) -> str:
    slug = "-".join(re.findall(r"\w+", unquote(shown))).encode()[:_LONGEST_SLUG]
    digest = hashlib.blake2b(identity.encode(), digest_size=8).hexdigest()
    return f"{slug.decode(errors='ignore')}~{digest}"
