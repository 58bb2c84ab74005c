"""Train the model that finds main content, or score it beside Trafilatura.

PAGES is a file of JSON Lines, which may be compressed with xz. Each line is a page of WCXB's
development split, with the strings id, url, type, html and main_content.
Both commands need: pip install -r benchmarks/main_content/requirements.txt
"""

import argparse
import json
import subprocess
import sys
import tempfile
from importlib.resources import files
from pathlib import Path
from statistics import fmean

import msgspec

from benchmarks.bench import Failure, say
from benchmarks.main_content.examples import Examples, examples_of
from benchmarks.main_content.pages import LabelledPage, Score, read_pages, score
from benchmarks.main_content.training import train
from benchmarks.peers import installed
from dcrawl._content.formats import to_text
from dcrawl._content.main_content import main_content
from dcrawl._content.main_content.model import Model
from dcrawl._content.simplify import simplify

_FOLDS = 5


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.main_content",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=["train", "score"])
    parser.add_argument("pages", type=Path, metavar="PAGES")
    parser.add_argument("--no-peers", action="store_true", help="leave Trafilatura out")
    arguments = parser.parse_args()
    pages = read_pages(arguments.pages)
    examples = list(filter(None, map(examples_of, pages)))
    if arguments.command == "train":
        stored = files("dcrawl._content.main_content") / "model.json"
        stored.write_bytes(msgspec.json.encode(train(examples)) + b"\n")
        say(f"wrote {stored}")
        return
    texts = {"dcrawl": _cross_validated(pages, examples)}
    if not arguments.no_peers:
        texts["Trafilatura"] = _by_trafilatura(pages)
    _print_table(pages, {name: list(map(score, texts[name], pages)) for name in texts})


def _cross_validated(pages: list[LabelledPage], examples: list[Examples]) -> list[str]:
    """Each page's text, as chosen by a model that was trained without the page's domain."""
    models = []
    for fold in range(_FOLDS):
        say(f"training for fold {fold + 1} of {_FOLDS}")
        models.append(Model(train([e for e in examples if e.page.fold(_FOLDS) != fold])))
    return [_text_of(page, models[page.fold(_FOLDS)]) for page in pages]


def _text_of(page: LabelledPage, model: Model) -> str:
    source = page.source()
    return to_text(simplify(main_content(source, model), source))


def _by_trafilatura(pages: list[LabelledPage]) -> list[str]:
    script = Path(installed.__file__).with_name("with_trafilatura.py")
    with tempfile.TemporaryDirectory() as folder:
        records, *saved = (Path(folder, str(number)) for number in range(len(pages) + 1))
        for file, page in zip(saved, pages, strict=True):
            file.write_text(page.html, encoding="utf-8", errors="replace")
        subprocess.run([installed.python(), script, records, *saved], check=True)
        return [json.loads(line)["text"] or "" for line in records.read_bytes().splitlines()]


def _print_table(pages: list[LabelledPage], scores: dict[str, list[Score]]) -> None:
    print("| Type | Pages |", *(f"{name}: F1 | Precision | Recall |" for name in scores))
    print("| --- " * (2 + 3 * len(scores)) + "|")
    for kind in [*sorted({page.type for page in pages}), "all"]:
        numbers = [n for n, page in enumerate(pages) if kind in (page.type, "all")]
        means = [
            fmean(getattr(of_pages[n], measure) for n in numbers)
            for of_pages in scores.values()
            for measure in ("f1", "precision", "recall")
        ]
        print(f"| {kind} | {len(numbers):,} |", *(f"{mean:.3f} |" for mean in means))


if __name__ == "__main__":
    try:
        main()
    except (Failure, OSError, msgspec.DecodeError) as error:
        sys.exit(str(error))
