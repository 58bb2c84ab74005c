"""The first release of dcrawl, taken from the repository's history."""

import subprocess
import sys
import venv
from pathlib import Path

COMMIT = "ba167e3"
PROJECT = Path(__file__).parents[2]


def unpack(folder):
    """Put the release's source in a new `folder`, and return that."""
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", COMMIT], cwd=PROJECT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    return folder


def install(source, folder):
    """Install `source` in a new virtual environment, and return its `dcrawl` program."""
    venv.create(folder, with_pip=True)
    pip = [folder / "bin/pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", source], check=True)
    return folder / "bin/dcrawl"


def require_code(program, source):
    """Exit unless the environment of `program` imports exactly the package that `source` has.

    The version number cannot tell, and PYTHONPATH or an editable install may swap the code.
    """
    python = program.resolve().with_name("python")
    locate = "import dcrawl; print(*dcrawl.__path__)"
    package = Path(subprocess.check_output([python, "-P", "-c", locate], text=True).strip())
    if _files_in(package) != _files_in(source / "dcrawl"):
        sys.exit(f"{program} runs the code in {package}, which differs from that in {source}")


def _files_in(package):
    files = (path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(package): path.read_bytes() for path in files}
