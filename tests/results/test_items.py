"""`export --items`: each format, read back by a reader of its own."""

import csv
import gzip
import json
import sqlite3
import tracemalloc
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dcrawl import InvalidInput, Page
from dcrawl._model.follow import FollowRequest
from dcrawl._results import export
from dcrawl._results.items.schema import MOST_FIELDS
from dcrawl._results.jsonl import read_pages
from dcrawl._results.metadata import ItemChoice
from dcrawl._results.target import Folder, Target
from tests.results.sources import HOME, Given, metadata

NAMES = ["out.jsonl", "out.jsonl.gz", "out.csv", "out.sqlite", "out.parquet"]
SHOP = {"spider": "shop@1"}


@pytest.fixture
def write(tmp_path):
    def run(name, items, types=None, only=None, source=None):
        pages = [Page(f"{HOME}{n}", 200, items=[item]) for n, item in enumerate(items)]
        for page, class_name in zip(pages, types or (), strict=False):
            page.item_types = [class_name]
        records = export.records_of(source or Given(pages, metadata(**SHOP)))
        export.write(records, Target.of(tmp_path / name, items=ItemChoice(only)))
        return tmp_path / name

    return run


def rows_in(path, table="items"):
    """The file's rows as dicts. Parquet's columns of JSON are decoded."""
    if path.suffix == ".csv":
        with path.open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))
    if path.suffix == ".sqlite":
        with closing(sqlite3.connect(path)) as database:
            rows = database.execute(f"SELECT * FROM {table}")
            names = [name for name, *_ in rows.description]
            return [dict(zip(names, row, strict=True)) for row in rows]
    if path.suffix == ".parquet":
        read = pq.read_table(path)
        coded = {field.name for field in read.schema if field.type == pa.json_()}
        return [
            {name: json.loads(v) if v and name in coded else v for name, v in row.items()}
            for row in read.to_pylist()
        ]
    with (gzip.open if path.suffix == ".gz" else open)(path) as file:
        return list(map(json.loads, file))


# The first and the last value of a field, and Parquet's type for it.
FIELDS = {
    "null at first": (None, 7, pa.int64()),
    "always null": (None, None, pa.string()),
    "int to float": (1, 2.5, pa.float64()),
    "too long for a float": (2**53 + 1, 0.5, pa.json_()),
    "64 bits": (-(2**63), 2**63 - 1, pa.int64()),
    "beyond 64 bits": (1, -(2**70), pa.json_()),
    "number to text": (7, "007", pa.json_()),
    "bool to int": (True, 1, pa.json_()),
    "flag": (True, False, pa.bool_()),
    "list": ([], ["a\nb", None], pa.list_(pa.string())),
    "mixed list": ([1], ["1"], pa.json_()),
    "text to list": ("[1]", [1], pa.json_()),
    "empty dict": ({}, {}, pa.json_()),
    "offers": ([{"at": 1}], [{"at": 1.5}], pa.list_(pa.struct([("at", pa.float64())]))),
}
FIRST, LAST = ({name: values[n] for name, values in FIELDS.items()} for n in (0, 1))
ITEMS = [*[FIRST] * 1100, LAST | {"late": "é"}]


@pytest.mark.parametrize("name", NAMES[:2])
def test_a_line_is_the_item_itself(write, name):
    assert rows_in(write(name, ITEMS)) == ITEMS


def test_parquet_has_one_schema_that_holds_every_value(write):
    path = write("out.parquet", ITEMS)
    schema = pq.read_schema(path)
    assert schema.types == [*(kind for *_, kind in FIELDS.values()), pa.string()]
    assert rows_in(path) == [{"late": None} | item for item in ITEMS]


def test_sqlite_keeps_text_and_numbers_apart_and_has_json_for_the_rest(write):
    first, *_, last = rows_in(write("out.sqlite", ITEMS))
    for row, item in (first, FIRST | {"late": None}), (last, ITEMS[-1]):
        for name in "beyond 64 bits", "bool to int", "empty dict", "offers":
            row[name] = json.loads(row[name])
        for name in "list", "mixed list", "text to list":
            row[name] = json.loads(row[name])
        assert row == item


def test_csv_has_each_value_as_it_reads_and_no_formula(write):
    item = {"=name": "=1+1", "n": -(2**70), "x": 1.0, "ok": True, "l": ["é", {}], "t": "a\x1b\nb"}
    assert rows_in(write("out.csv", [item, {"t": "a\n,b"}])) == [
        {"'=name": "'=1+1", "n": str(-(2**70)), "x": "1.0", "ok": "true"}
        | {"l": '["é",{}]', "t": '"a\\u001b\\nb"'},
        {"'=name": "", "n": "", "x": "", "ok": "", "l": "", "t": "a\n,b"},
    ]


def test_any_name_can_head_a_column(write):
    names = ["id", "ID", "id_", "", "order", 'a"); --', "a.b", "rowid"]
    item = {name: number for number, name in enumerate(names)}
    assert rows_in(write("out.parquet", [item | {"in": item}])) == [item | {"in": item}]
    escaped = [name.replace("; -", ";' -") for name in names]
    assert list(rows_in(write("out.csv", [item]))[0]) == escaped
    [row] = rows_in(write("out.sqlite", [item | {"a\0": 8}]))
    assert list(row) == ["id", "ID__", "id_", "_", *names[4:], "a_"]
    assert list(row.values()) == list(range(9))


@pytest.mark.parametrize("name", NAMES[2:])
def test_fields_past_the_limit_share_a_column(write, name):
    items = [{f"k{n}": "v" for n in range(start, 3000, 3)} for start in range(3)]
    rows = rows_in(write(name, items))
    assert len(rows[0]) == MOST_FIELDS + 1
    for row, item in zip(rows, items, strict=True):
        others = row.pop("other_fields") or {}
        others = json.loads(others) if isinstance(others, str) else others
        assert {k: v for k, v in row.items() if v} | others == item


def test_parquet_keeps_very_wide_or_deep_values_as_json(write):
    deep = json.loads("[" * 150 + "]" * 150)
    items = [{"deep": deep, "wide": {f"k{n}": n for n in range(3000)}}]
    assert rows_in(write("out.parquet", items)) == items


@pytest.mark.parametrize("name", NAMES)
def test_no_items_give_no_rows_and_empty_items_a_row_each(write, name):
    assert rows_in(write(name, [])) == []
    assert len(rows_in(write(name, [{}, {}]))) == 2


@pytest.mark.parametrize("name", NAMES[2:])
def test_several_types_get_a_column_and_one_can_be_chosen(write, name):
    items, types = [{"a": "1"}, {"Item_Type": "2"}, {"a": "3"}], ["Product", "Review", None]
    rows = rows_in(write(name, items, types))
    assert [row["_item_type"] for row in rows] == ["Product", "Review", "dict"]
    assert rows_in(write(name, items, types, only="dict")) == [{"a": "3"}]


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_a_type_that_matches_nothing_names_the_types_and_writes_nothing(write, tmp_path, name):
    with pytest.raises(InvalidInput, match=r"product matches no item: .* Product: 1, dict: 1"):
        write(name, [{}, {}], ["Product", None], only="product")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["out.jsonl", "out.sqlite"])
def test_memory_does_not_grow_with_the_items(write, name):
    class Many(Given):
        def batches(self, content=True):
            for n in range(200):
                yield [Page(HOME, items=[{"text": "x" * 20_000}] * 9 + [{"n": n}])]

    tracemalloc.start()
    write(name, [], source=Many([], metadata(**SHOP)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 15_000_000  # of 36 MB


# Records of a crawl with a spider.

POST = FollowRequest(f"{HOME}api", "POST", b"hush", {"X-Key": "hush"}, meta={"page": 2**70})
RECORDS = [
    Page(HOME, 200, follows=[POST], items=[{"a": 1}], item_types=["Product"], markdown="home"),
    *(
        Page(POST.url, 200, method="POST", request_hash=name, links=[HOME], markdown=name)
        for name in (POST.request_hash, "b2")
    ),
]


@pytest.mark.parametrize("name", NAMES[2:])
def test_a_table_of_records_has_the_spiders_fields_but_no_secret(tmp_path, name):
    export.export_to(Given(RECORDS), path := tmp_path / name)
    home, *posts = rows_in(path, "pages")
    assert [row["request_hash"] for row in posts] == [POST.request_hash, "b2"]
    assert (json.loads(home["items"]), json.loads(home["item_types"])) == ([{"a": 1}], ["Product"])
    assert json.loads(home["follows"]) == [
        {"url": POST.url, "method": "POST", "request_hash": POST.request_hash}
        | {"handler": None, "meta": POST.meta, "prefer": False}
    ]
    export.export_to(Given([Page(HOME)], metadata()), path)
    assert list(rows_in(path, "pages")[0])[-1] == "meta"


def test_requests_to_one_url_do_not_collide(tmp_path):
    source = Given(RECORDS, metadata(3, content="markdown", **SHOP))
    for path in (
        *(tmp_path / f"out.{end}" for end in ("jsonl", "txt", "xml")),
        Folder(tmp_path / "f"),
    ):
        export.export_to(source, path)
    assert list(read_pages(tmp_path / "out.jsonl")) == RECORDS
    assert (tmp_path / "out.txt").read_text() == f"{HOME}\n"
    assert (tmp_path / "out.xml").read_text().count("<loc>") == 1
    texts = {path.read_text().split()[-1] for path in (tmp_path / "f").rglob("*.md")}
    assert texts == {"home", POST.request_hash, "b2"}
