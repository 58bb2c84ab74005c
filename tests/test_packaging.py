import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import dcrawl

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]


def pulled_in_by(requirements):
    """Names of distributions, also those behind a `dcrawl[extra]`."""
    names = set()
    for requirement in map(Requirement, requirements):
        if requirement.name == "dcrawl":
            names.update(*(pulled_in_by(EXTRAS[extra]) for extra in requirement.extras))
        else:
            names.add(canonicalize_name(requirement.name))
    return names


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.split(".")[0]


def test_the_extra_all_pulls_in_every_run_time_extra():
    run_time = [f"dcrawl[{extra}]" for extra in EXTRAS.keys() - {"all", "test", "lint"}]
    assert pulled_in_by(EXTRAS["all"]) == pulled_in_by(run_time)


def test_every_library_that_is_imported_is_required():
    required = pulled_in_by([*PROJECT["dependencies"], "dcrawl[all]"])
    providers = packages_distributions()
    imported = {name for file in ROOT.glob("dcrawl/**/*.py") for name in imported_by(file)}
    for name in imported - sys.stdlib_module_names - {"dcrawl", "compression"}:  # new in 3.14
        assert required & set(map(canonicalize_name, providers.get(name, [name]))), name


def test_every_public_name_can_be_imported():
    assert [name for name in dcrawl.__all__ if not hasattr(dcrawl, name)] == []


def test_the_command_tells_the_version(dcrawl_cli):
    assert re.match(r"\d+\.\d+\.\d+", dcrawl.__version__)
    assert dcrawl_cli("--version").stdout == f"dcrawl {dcrawl.__version__}\n"


def test_a_plain_crawl_loads_no_feature_that_is_off():
    command = [sys.executable, "-X", "importtime", "-m", "dcrawl", "demo"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = re.findall(r"\| +(dcrawl\S*)", log)
    features = r"resume|archive|_documents|spider\b|link_checks|recrawl|_content|_analysis"

    assert "dcrawl._worker.processor" in loaded
    assert [name for name in loaded if re.search(features, name)] == []


def test_the_package_is_marked_as_typed():
    assert Path(dcrawl.__file__).with_name("py.typed").exists()
