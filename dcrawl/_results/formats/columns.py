"""Records and sites as the rows of a table, for CSV, Excel, SQLite and Parquet alike."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import attrgetter
from typing import Any, Literal, NamedTuple, get_args, get_origin

import msgspec
from msgspec.structs import fields

from dcrawl._model.page import (
    CONTENT_FIELDS,
    SPIDER_FIELDS,
    Audit,
    Page,
    PageMetadata,
    follows_without_secrets,
)
from dcrawl._model.status import SiteStatus
from dcrawl._model.validators import split_extraction
from dcrawl._results.formats.records import Records, without_controls

# A `list` is of strings. The values of an `any` column are written as they are.
Kind = Literal["text", "integer", "real", "boolean", "list", "json", "any"]

_KINDS: dict[object, Kind] = {str: "text", int: "integer", float: "real", bool: "boolean"}
_KINDS |= {list[str]: "list"}
_BODIES = "markdown", "text", "html"
_YIELDING = "site", "meta"  # an extraction of such a name keeps it, as it did in dcrawl 0.1.0
_OF_CHAINS = "redirect_chain", "final_status", "final_redirect_to"
# These have no column under their own name, so they take no name from an extraction.
_LEFT_OUT = (
    "metadata",
    "next_page",
    "refresh_to",
    "selector_missed",
    "unfollowed_routes",
    "hashes",
    "from_headers",
    "missing_resources",
    *_OF_CHAINS,
    "soft_404",
    "asset_roles",
)
# The fields that have columns only if they are in use, with their defaults.
_UNSET = {name: getattr(Page(""), name) for name in (*CONTENT_FIELDS, *SPIDER_FIELDS)}


class TableColumn(NamedTuple):
    name: str
    kind: Kind
    read: Callable[[Any], Any]
    field: tuple[str, ...] = ()  # the record's field that it shows, and the key in that

    def value(self, row: object) -> Any:
        value = self.read(row)
        if self.kind == "json" and value is not None:
            return msgspec.json.encode(value).decode()
        return value

    def flat_value(self, row: object) -> Any:
        """Return the value for a format without lists, in which each item gets a line."""
        value = self.value(row)
        return ("\n".join(value) or None) if isinstance(value, list) else value


def page_columns(records: Records) -> list[TableColumn]:
    """Return the columns of the fields before the content, of the content, and of those after it.

    So a new field of the record moves no column. Content has columns only if the crawl kept it,
    and a spider's fields only if it had one. The columns of --keep come last.
    """
    kept, extracted = _content_in(records)
    has_spider = not kept.isdisjoint(SPIDER_FIELDS)
    columns = [c for c in _columns_of(Page) if c.name not in (*SPIDER_FIELDS, *_LEFT_OUT)]
    content = [place for place, column in enumerate(columns) if column.name in CONTENT_FIELDS]
    audit = [_within("audit", column) for column in _columns_of(Audit)]
    # Names of absent columns are taken too, so that no other option changes a column's name.
    taken = {column.name for column in (*columns, *audit)} - {"audit", "extracted", *_YIELDING}
    taken.update(SPIDER_FIELDS if has_spider else ())
    extractions = list(_extracted(extracted, taken))
    later = [
        column._replace(name=_free_name(column.name, "page_", taken))
        if column.name in _YIELDING
        else column
        for column in columns[content[-1] + 1 :]
    ]
    return [
        *columns[: content[0]],
        *(audit if "audit" in kept else ()),
        *extractions,
        *(column for column in columns if column.name in kept.intersection(_BODIES)),
        *later,
        *(_spider_columns() if has_spider else ()),
        *(_metadata_columns(taken) if "metadata" in kept else ()),
        *_renamed_columns(_added_by_options(records), taken),
        *meta_columns(records.option("keep") or (), taken),
    ]


def part_columns(records: Records) -> list[TableColumn]:
    """Return `page_columns`, and the fields that those leave out, as parts may be the only copy."""
    columns = page_columns(records)
    taken = {column.name.lower() for column in columns}
    names = {*_LEFT_OUT} if records.option("content") else {"from_headers"}
    names -= {"metadata", "missing_resources", *_OF_CHAINS, *_added_by_options(records)}
    return [*columns, *_renamed_columns(names, taken)]


def _added_by_options(records: Records) -> set[str]:
    names = {"missing_resources"} if records.option("render") in ("auto", "always") else set()
    makes_checks = records.option("check_external") or records.option("assets")
    return names | {*_OF_CHAINS, "soft_404"} if makes_checks else names


def _renamed_columns(names: set[str], taken: set[str]) -> Iterator[TableColumn]:
    """Yield the columns of these fields, under names that no other column has."""
    for column in _columns_of(Page):
        if column.name in names:
            yield column._replace(name=_free_name(column.name, "page_", taken))


def meta_columns(keys: Iterable[str], taken: set[str]) -> Iterator[TableColumn]:
    """Yield a column of text for each of these keys of a row's `meta`."""

    def read(key: str, row: Any) -> str | None:
        value = (row.meta or {}).get(key)
        is_text = value is None or isinstance(value, str)
        return value if is_text else msgspec.json.encode(value).decode()

    for key in keys:
        name = _free_name(without_controls(key) or "_", "meta_", taken)
        yield TableColumn(name, "text", partial(read, key))


def site_columns() -> list[TableColumn]:
    return list(_columns_of(SiteStatus))


def _content_in(records: Records) -> tuple[set[str], list[str]]:
    """Return the content and spider fields that the records have, and their extractions."""
    kept = {*(records.option("content") or ()), *filter(records.option, ("audit", "metadata"))}
    kept.update(SPIDER_FIELDS if records.option("spider") else ())
    names = dict.fromkeys(split_extraction(rule)[0] for rule in records.option("extract") or ())
    if not records.match_options:
        for page in records.pages():
            kept.update(name for name, unset in _UNSET.items() if getattr(page, name) != unset)
            names.update(dict.fromkeys(page.extracted or ()))
    return kept, list(names)


def _columns_of(struct: type[msgspec.Struct]) -> Iterator[TableColumn]:
    for field in fields(struct):
        yield TableColumn(field.name, _kind_of(field.type), attrgetter(field.name), (field.name,))


def _spider_columns() -> Iterator[TableColumn]:
    for column in _columns_of(Page):
        if column.name == "follows":
            yield column._replace(read=follows_without_secrets)
        elif column.name in SPIDER_FIELDS:
            yield column


def _kind_of(annotation: object) -> Kind:
    if type(None) in get_args(annotation):
        annotation = get_args(annotation)[0]
    return "text" if get_origin(annotation) is Literal else _KINDS.get(annotation, "json")


def _metadata_columns(taken: set[str]) -> Iterator[TableColumn]:
    for column in _columns_of(PageMetadata):
        name = _free_name(f"metadata_{column.name}", "page_", taken)
        yield _within("metadata", column)._replace(name=name)


def _within(field: str, column: TableColumn) -> TableColumn:
    """Make a column of a struct read from the one in this field of a record."""
    return column._replace(
        read=lambda page: (part := getattr(page, field)) and column.read(part),
        field=(field, column.name),
    )


def _extracted(names: Iterable[str], taken: set[str]) -> Iterator[TableColumn]:
    def reader(name: str) -> Callable[[Page], list[str] | None]:
        return lambda page: (page.extracted or {}).get(name)

    for name in names:
        heading = re.sub(r"[^\w-]", "_", name) or "_"
        yield TableColumn(
            _free_name(heading, "extracted_", taken), "list", reader(name), ("extracted", name)
        )


def _free_name(name: str, prefix: str, taken: set[str]) -> str:
    """Prefix the name until no other column has it in any case, and add it to `taken`."""
    while name.lower() in taken:
        name = prefix + name
    taken.add(name.lower())
    return name
