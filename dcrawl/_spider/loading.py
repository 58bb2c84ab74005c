"""Finds the spider in a file or a module."""

import contextlib
import importlib
import importlib.util
import os
import pkgutil
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from xxhash import xxh3_64_hexdigest

from dcrawl._model.errors import InvalidInput
from dcrawl._spider.spider import Spider

SpiderSource = Spider | str | os.PathLike[str]  # a string is a file or a module
_folders: set[Path] = set()  # from which spiders have been loaded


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
    path = Path.cwd() / name if is_module else Path(name).resolve()
    try:
        _search_in(path.parent)  # for a module, that is the current folder
        module = importlib.import_module(name) if is_module else _import_file(path)
        _check_neighbours(path.parent)
    except (Exception, SystemExit) as error:
        raise InvalidInput(f"cannot load the spider {name}: {_describe(error)}") from error
    spiders = _spiders_in(module)
    if not spiders:
        raise InvalidInput(f'{name} has no spider: it needs `spider = dcrawl.Spider("NAME")`')
    if len(spiders) > 1:
        names = ", ".join(spiders.values())
        raise InvalidInput(f"{name} has several spiders ({names}): give each a file of its own")
    return next(iter(spiders))


def _import_file(path: Path) -> ModuleType:
    """Import a file under its own name, or under a unique one if that means another module."""
    if path.suffix != ".py":
        raise ImportError("its name must end in .py")
    name = path.stem
    if name.isidentifier() and _file_of(name) == path:
        return importlib.import_module(name)
    name = f"spider_{xxh3_64_hexdigest(os.fsencode(path))}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec
        assert spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _file_of(module: str) -> Path | None:
    with contextlib.suppress(ValueError):  # a module such as `__main__` may have no spec
        if (spec := importlib.util.find_spec(module)) and spec.origin:
            return Path(spec.origin).resolve()
    return None


def _search_in(folder: Path) -> None:
    """Have imports look in the folder last, so that its files hide none of dcrawl's libraries."""
    _folders.add(folder)
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()


def _check_neighbours(folder: Path) -> None:
    """Raise if a module in the folder has the name of one that another spider has imported."""
    for found in pkgutil.iter_modules([folder]):
        module = sys.modules.get(found.name)
        if module is None or _spiders_in(module) or not (file := _file_of(found.name)):
            continue
        home = file.parent.parent if file.stem == "__init__" else file.parent
        if home != folder and home in _folders:
            raise ImportError(
                f"{folder} and {home} both have a module {found.name!r}, and one process can"
                " import only one of them: rename one"
            )


def _spiders_in(module: ModuleType) -> dict[Spider, str]:
    return {value: name for name, value in vars(module).items() if isinstance(value, Spider)}


def _describe(error: BaseException) -> str:
    """Return the error on one line, with the line of the user's module that led to it."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
    place = f" ({frames[0].filename}, line {frames[0].lineno})" if frames else ""
    return " ".join(f"{type(error).__name__}: {error}".split()) + place
