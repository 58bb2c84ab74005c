"""Measure dcrawl against its targets and its peers, on loopback, and print a Markdown table."""

import argparse
import compileall
import os
import resource
import signal
import sys
import tempfile
import time
from pathlib import Path

import dcrawl
from benchmarks import machine, table
from benchmarks.bench import Bench, Failure, say
from benchmarks.rows import ROWS, SPEED_ROWS
from benchmarks.serve import serve
from benchmarks.table import Line


def main() -> int:
    arguments = _parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # nginx listens on ten thousand addresses.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    # As pip has done for the peers. An editable install may otherwise be compiled at each start.
    compileall.compile_dir(Path(dcrawl.__file__).parent, quiet=1)

    # Records and logs go to tmpfs, so that no figure depends on the disk.
    with tempfile.TemporaryDirectory(prefix="dcrawl-benchmarks-", dir="/dev/shm") as scratch:
        peer_runs = 0 if arguments.no_peers else arguments.peer_runs or arguments.runs
        bench = Bench(
            Path(scratch),
            arguments.scale,
            arguments.runs,
            peer_runs,
            arguments.once,
            arguments.pages,
        )
        if arguments.rows == ["serve"]:
            serve(bench)
            return 0
        return _measure(bench, arguments.rows or list(ROWS))


def _measure(bench: Bench, rows: list[str]) -> int:
    load = os.getloadavg()[0]
    results: dict[str, list[Line]] = {}
    status = 0
    for row in rows:
        say(f"== {row}")
        start = time.monotonic()
        try:
            results[row] = ROWS[row](bench)
        except Failure as failure:
            say(str(failure))
            results[row] = [Line("failed", str(failure).splitlines()[0], met=False)]
            status = 1
        except KeyboardInterrupt:
            status = 130
            break  # the rows that are done still get their table
        say(f"{row} took {time.monotonic() - start:.0f} s")
    print(table.render(results), machine.describe(bench, load), sep="\n\n")
    return status


def _parse_arguments() -> argparse.Namespace:
    rows = "\n".join(f"  {name:<16}{row.__doc__.splitlines()[0]}" for name, row in ROWS.items())
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog=f"rows:\n{rows}\n\n'speed' stands for the first {len(SPEED_ROWS)} rows."
        " The exit status is 1 if a row could not be measured.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="default: all; 'serve' only serves the sites")
    add("--pages", type=Path, metavar="FOLDER", help="real pages, as .html or .html.gz files")
    add("--runs", type=int, default=3, metavar="N", help="runs for each median (default: 3)")
    add("--peer-runs", type=int, metavar="N", help="the same for peers (default: as --runs)")
    add("--once", action="append", default=[], metavar="PEER", help="time this peer only once")
    add("--scale", type=float, default=1, metavar="F", help="multiply the amount of work by F")
    add("--no-peers", action="store_true", help="reuse the peers' last figures at this scale")
    arguments = parser.parse_args()
    groups = {"speed": list(SPEED_ROWS)}
    arguments.rows = [row for name in arguments.rows for row in groups.get(name, [name])]
    if arguments.rows != ["serve"] and (unknown := set(arguments.rows) - set(ROWS)):
        parser.error(
            f"no row {min(unknown)!r}; choose from {', '.join(ROWS)}, speed, or serve alone"
        )
    for name in "runs", "peer_runs", "scale":
        if (value := getattr(arguments, name)) is not None and value <= 0:
            parser.error(f"--{name.replace('_', '-')} must be more than 0")
    return arguments


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit(130)
