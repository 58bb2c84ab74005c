"""Finding the spider in a file or a module."""

import sys
from pathlib import Path

import pytest

from dcrawl import InvalidInput
from dcrawl._spider import load_spider, loading

SPIDER = "import dcrawl\nspider = dcrawl.Spider({})\n"


@pytest.fixture(autouse=True)
def _own_imports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(loading, "_folders", set())
    yield
    for name, module in list(sys.modules.items()):
        if str(tmp_path) in str(vars(module).get("__file__")):
            del sys.modules[name]


def write(name, source):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(source)
    return name


def test_a_file_and_its_module_name_give_one_spider():
    write("teas.py", SPIDER.format("'teas'") + "alias = spider")
    assert load_spider("teas.py") is load_spider("teas") is load_spider(Path("teas.py").absolute())


def test_a_file_and_its_neighbours_can_import_each_other():
    write("a/parts.py", "from herbs import spider\n@spider.on_response\ndef parse(response): ...")
    spider = load_spider(write("a/herbs.py", SPIDER.format("'herbs'") + "import parts"))
    assert [handler.name for handler in spider.handlers] == ["parse"]


def test_files_hide_neither_each_other_nor_other_modules():
    files = "a/one.py", "b/one.py", "c/json.py", "d/my-shop.v2.py"
    spiders = [load_spider(write(file, SPIDER.format(repr(file[0])))) for file in files]
    assert [spider.name for spider in spiders] == ["a", "b", "c", "d"]
    assert load_spider("b/one.py") is spiders[1]
    assert hasattr(sys.modules["json"], "loads")


def test_a_spider_is_not_given_the_neighbour_of_another():
    for folder in "ab":
        write(f"{folder}/names.py", f"NAME = {folder!r}")
        write(f"{folder}/two.py", "import names\n" + SPIDER.format("names.NAME"))
    assert load_spider("a/two.py").name == "a"
    with pytest.raises(InvalidInput, match="both have a module 'names'"):
        load_spider("b/two.py")


@pytest.mark.parametrize("name", ["bad.py", "b-a-d.py"])
@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "has no spider"),
        (SPIDER.format("'a'") + "b = dcrawl.Spider('b')", r"several spiders \(spider, b\)"),
        ("\n{}['key']", r"KeyError: 'key' \(.*d.py, line 2\)"),
        ("\ndef (", r"SyntaxError: .*d.py, line 2"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("import no_such_library", "No module named 'no_such_library'"),
    ],
)
def test_a_file_without_one_spider_is_refused(name, source, message):
    with pytest.raises(InvalidInput, match=message):
        load_spider(write(name, source))


@pytest.mark.parametrize(
    ("name", "message"),
    [("gone.py", "no such file"), ("gone", "No module named 'gone'"), ("./a.txt", "end in .py")],
)
def test_what_is_no_python_file_or_module_is_refused(name, message):
    write("a.txt", "")
    with pytest.raises(InvalidInput, match=message):
        load_spider(name)
