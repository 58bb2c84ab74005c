"""Submit a crawl, show its progress, and write its records. `dcrawl worker` does the fetching."""

import argparse
import os
import sys
from pathlib import Path

import msgspec

import dcrawl


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("urls", metavar="URL", nargs="+")
    parser.add_argument("-o", "--output", metavar="FILE", type=Path, default="pages.jsonl")
    parser.add_argument("--max-pages", metavar="N", type=int)
    parser.add_argument("--max-depth", metavar="N", type=int)
    parser.add_argument(
        "--redis", metavar="URL", default=os.getenv("DCRAWL_REDIS_URL", "redis://localhost:6379/0")
    )
    arguments = parser.parse_args()
    if arguments.output.exists():
        parser.error(f"{arguments.output} exists")
    return arguments


def show(status: dcrawl.Status) -> None:
    print(f"\r{status.finished} of {status.scheduled} URLs", end="", file=sys.stderr, flush=True)


def main() -> int:
    arguments = parse_arguments()
    crawl = dcrawl.Coordinator(arguments.redis).submit(
        arguments.urls, max_pages=arguments.max_pages, max_depth=arguments.max_depth
    )
    print(f"Submitted {crawl.name}", file=sys.stderr)

    try:
        status = crawl.wait(on_progress=show)
    except KeyboardInterrupt:
        crawl.cancel()  # or the workers would go on without this script
        status = crawl.status()
    show(status)
    print(f": {status.state}", *status.notes, sep="\n", file=sys.stderr)

    with arguments.output.open("xb") as file:
        for page in crawl.pages():
            file.write(msgspec.json.encode(page) + b"\n")
    crawl.delete()  # records stay in Redis until then
    return 0 if status.state == "done" else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (dcrawl.DcrawlError, OSError) as error:
        sys.exit(str(error))
