"""Writes all.md or llms-full.txt, and llms.txt as llmstxt.org describes it."""

import contextlib
import logging
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, takewhile
from pathlib import Path
from urllib.parse import quote

from dcrawl._model.errors import InvalidInput
from dcrawl._model.outcomes import cut_of
from dcrawl._results.book.order import reading_order
from dcrawl._results.book.shelf import Entry, PageText, Shelf
from dcrawl._results.files import replacing
from dcrawl._results.formats.records import Records, in_ascii, without_controls
from dcrawl._results.metadata import Metadata
from dcrawl._words import counted, listed

log = logging.getLogger("dcrawl")

_LONGEST_NOTE = 300
_MARKUP = re.compile(r"[\\`*\[\]<]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|~~|^[#>+-]|#$")
_MARKUP_IN_URLS = re.compile(r"[\\`()\[\]<>]")
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^\s()]*\)")
_FENCED = re.compile(r"^(```+|~~~+).*?(?:^\1|\Z)", re.MULTILINE | re.DOTALL)


def require_markdown(path: Path, has_markdown: bool) -> None:
    if not has_markdown:
        raise InvalidInput(f"{path} would hold each page's Markdown: crawl with --content markdown")


def write_pages(records: Records, path: Path) -> int:
    with _in_order(records) as (shelf, sites), replacing(path) as file:
        count = 0
        if warning := _what_is_missing(records.metadata, shelf, path, needs_content=True):
            file.write(f"> {warning}\n\n".encode())
        for entry in (entry for pages in sites for entry in pages):
            if (text := shelf.text_of(entry)).markdown:
                rule = "\n---\n\n" if count else ""
                file.write(f"{rule}{_chapter(entry.url, text)}\n".encode())
                count += 1
        require_markdown(path, count > 0 or "markdown" in (records.option("content") or ()))
    return count


def write_index(records: Records, path: Path) -> int:
    with _in_order(records) as (shelf, sites), replacing(path) as file:
        if len(sites) == 1:
            home, text = sites[0][0], shelf.text_of(sites[0][0])
            name, summary = _inline(text.title or home.site), _note(text)
            sections = _sections(shelf, sites[0])
        else:
            name, summary = counted(len(sites), "site"), ""
            sections = ((_inline(pages[0].site), pages) for pages in sites)
        count = sum(map(len, sites))
        file.write(f"# {name}\n\n> {summary or f'An index of {name}.'}\n".encode())
        if warning := _what_is_missing(records.metadata, shelf, path, needs_content=False):
            file.write(f"\n{warning}\n".encode())
        used = Counter(["Optional"])  # that heading tells readers to skip the section
        for heading, pages in sections:
            used[heading] += 1
            number = f" ({used[heading]})" if used[heading] > 1 else ""
            file.write(f"\n## {heading}{number}\n\n".encode())
            file.writelines(_item(entry.url, shelf.text_of(entry)).encode() for entry in pages)
    return count


@contextlib.contextmanager
def _in_order(records: Records) -> Iterator[tuple[Shelf, list[list[Entry]]]]:
    with tempfile.TemporaryFile(prefix="dcrawl-") as scratch:
        shelf = Shelf(scratch, records.pages())
        sites = reading_order(shelf, records.metadata.seeds if records.metadata else [])
        with_text = ([entry for entry in pages if entry.has_text] for pages in sites)
        yield shelf, list(filter(None, with_text))


def _what_is_missing(
    metadata: Metadata | None, shelf: Shelf, path: Path, needs_content: bool
) -> str | None:
    """Return a warning for the top of the file, since that travels without the crawl's summary."""
    if not (metadata and (status := metadata.status)):
        return None
    # The details of the verdicts stay out, since the file may be published.
    if status.state != "done":
        why = f"Its crawl was not done, but {status.state}."
    elif not status.is_complete:
        why = f"Not every site was crawled completely ({listed(status.verdicts)})."
    elif shelf.records < status.finished:
        why = f"It was made from {shelf.records:,} of the crawl's {status.finished:,} records."
    elif status.drained and needs_content:
        why = f"The content of {counted(status.drained, 'page')} was drained into another file."
    else:
        return None
    log.warning("%s is incomplete. %s", path, why)
    return f"This file is incomplete. {why}"


def _chapter(url: str, text: PageText) -> str:
    heading, body = f"# {_inline(text.title or url)}", without_controls(text.markdown or "")
    parts = [heading, f"Source: {_url(url)}"]
    if text.cut:
        parts.append(f"> This page was read only in part: {cut_of(text.cut).words}.")
    first, _, rest = body.partition("\n")
    is_in_title = first.startswith("# ") and f"{first[1:]} " in f"{heading} "
    parts.append((rest if is_in_title else body).strip("\n"))
    return "\n\n".join(filter(None, parts))


def _sections(shelf: Shelf, pages: list[Entry]) -> Iterator[tuple[str, list[Entry]]]:
    """Yield each run of pages in one top folder, under the title of its first page."""
    folders = (entry.url.partition("?")[0].split("/")[:-1] for entry in pages)
    shared = takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False))
    depth = max(len(list(shared)), 3)  # the first three parts of a URL are its origin

    def name_of(entry: Entry) -> str:
        return "".join(entry.url.partition("?")[0].split("/")[depth : depth + 1])

    runs = [(name, list(run)) for name, run in groupby(pages, name_of)]
    for are_folders, group in groupby(runs, lambda run: len(run[1]) > 1):
        if are_folders:
            for name, run in group:
                yield _inline(shelf.text_of(run[0]).title or name or "Pages"), run
        else:
            yield "Pages", [run[0] for _, run in group]


def _item(url: str, text: PageText) -> str:
    # Readers of llms.txt end a name at its first bracket, even an escaped one.
    name = _inline((text.title or url).replace("[", "(").replace("]", ")"))
    note = _note(text)
    return f"- [{name}]({_url(url)}){f': {note}' if note else ''}\n"


def _note(text: PageText) -> str:
    """Return the page's description, or else its first paragraph of prose."""
    note = text.description
    if not note:
        paragraphs = _FENCED.sub("", (text.markdown or "")[:10_000]).split("\n\n")
        prose = (_LINK.sub(r"\1", p) for p in paragraphs if p[:1].isalpha())
        plain = (re.sub(r"\\(\W|_)|[*`]", r"\1", p) for p in prose)
        note = next((p for p in plain if re.search(r"[.!?](?:\s|\Z)|。", p)), "")
    if len(note) > _LONGEST_NOTE:
        note = f"{note[:_LONGEST_NOTE].rsplit(' ', 1)[0]}…"
    return _inline(note)


def _inline(text: str) -> str:
    """Return one line of Markdown that shows the text as it is."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(without_controls(text).split()))


def _url(url: str) -> str:
    return _MARKUP_IN_URLS.sub(lambda sign: quote(sign[0]), in_ascii(url))
