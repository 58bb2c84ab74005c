"""Finds the spider in a file or a module."""

import importlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from xxhash import xxh3_64_hexdigest

from dcrawl._model.errors import InvalidInput
from dcrawl._spider.spider import Spider

SpiderSource = Spider | str | os.PathLike[str]  # a string is a file or a module


def load_spiders(given: SpiderSource | Iterable[SpiderSource]) -> dict[str, Spider]:
    """Return one spider or several, by id."""
    sources = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    spiders: dict[str, Spider] = {}
    for spider in map(load_spider, sources):
        if spiders.setdefault(spider.id, spider) is not spider:
            raise InvalidInput(f"two spiders are {spider.id}: give one another name or version")
    return spiders


def spider_id(given: SpiderSource) -> str:
    """Return what a crawl stores of its spider. Here a string is its name, unless it is a path."""
    is_name = isinstance(given, str) and not given.endswith(".py") and "/" not in given
    return str(given) if is_name else load_spider(given).id


def load_spider(source: SpiderSource) -> Spider:
    """Import a file or a module, and return its one Spider. Any failure is InvalidInput."""
    if isinstance(source, Spider):
        return source
    if not isinstance(source, str | os.PathLike):
        raise InvalidInput(f"a spider must be a dcrawl.Spider, a file or a module, not {source!r}")
    name = os.fspath(source)
    is_module = all(map(str.isidentifier, name.split("."))) and not name.endswith(".py")
    if not is_module and not Path(name).is_file():
        raise InvalidInput(f"cannot load the spider {name}: there is no such file")
    try:
        module = _import_module(name) if is_module else _import_file(Path(name).resolve())
    except (Exception, SystemExit) as error:
        raise InvalidInput(f"cannot load the spider {name}: {_describe(error)}") from error
    spiders = {value: key for key, value in vars(module).items() if isinstance(value, Spider)}
    if not spiders:
        raise InvalidInput(f'{name} has no spider: it needs `spider = dcrawl.Spider("NAME")`')
    if len(spiders) > 1:
        names = ", ".join(spiders.values())
        raise InvalidInput(f"{name} has several spiders ({names}): give each a file of its own")
    return next(iter(spiders))


def _import_module(name: str) -> ModuleType:
    _search_in(Path.cwd())
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    # Named after the whole path, so that it hides no other module or spider with its stem.
    name = f"{path.stem.replace('.', '_')}_{xxh3_64_hexdigest(os.fsencode(path))}"
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError("its name must end in .py")
    _search_in(path.parent)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _search_in(folder: Path) -> None:
    """Have imports look in the folder last, so that its files hide none of dcrawl's libraries."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _describe(error: BaseException) -> str:
    """Return the error on one line, with the line of the user's module that led to it."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
    place = f" ({frames[0].filename}, line {frames[0].lineno})" if frames else ""
    return " ".join(f"{type(error).__name__}: {error}".split()) + place
