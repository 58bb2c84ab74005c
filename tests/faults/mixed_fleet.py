"""Workers of the first release and of this checkout share crawls, as they do during an upgrade.

    python -m tests.faults.mixed_fleet [--release DCRAWL] [--only SCENARIO]

Each scenario runs twice, submitted by either version. One worker of each version is killed with
all its slots in use, and the other version must take back its leases. Then the site's failing
pages are mended, and the version that did not submit retries them. Both versions read the result,
which is judged by what the site holds and by the web server's log.
"""

import argparse
import contextlib
import itertools
import sys
import tempfile
import time
import traceback
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.faults import release
from tests.faults.chaos import LEASE
from tests.faults.rich_tree import FAILING, RichTree, text_of
from tests.faults.support import SLOTS, exit_status, pid_of, start_worker
from tests.faults.tree import Tree
from tests.support.commands import DCRAWL, Commands, records_in
from tests.support.redis_server import RedisServer

SCENARIOS = {
    "plain": {},
    "depth": {"max_depth": 3, "sitemaps": True},
    "pages": {"max_pages": 700, "content": "markdown", "audit": True},
    "checks": {"assets": True, "check_external": True, "content": "text"},
}
RELEASE, CHECKOUT = VERSIONS = "release", "checkout"
OTHER = {RELEASE: CHECKOUT, CHECKOUT: RELEASE}

NAME = "mixed"
RETRIES = 1
STRETCH = 40  # pages that a site answers between one step and the next
# Fields that the versions need not agree on: those of a status that go by the clock, and a
# verdict's explanation.
CHANGING = {"elapsed", "rate"}
WORDING = {"detail"}


class MixedCrawl:
    """One crawl on a Redis of its own. A fault raises AssertionError."""

    def __init__(self, options, submitter, programs, folder, stack):
        def closing(thing):
            return stack.enter_context(contextlib.closing(thing))

        self.options, self.submitter = options, submitter
        self.elsewhere = closing(Tree(8 * STRETCH, allowed=0, address="127.0.0.2"))
        self.site = closing(RichTree(self.elsewhere, allowed=0))
        self.redis = RedisServer(folder)
        stack.callback(self.redis.kill)
        self.commands = {}
        for version, program in programs.items():
            (folder / version).mkdir()
            self.commands[version] = closing(Commands(folder / version, program))
            self.commands[version].env = {"DCRAWL_REDIS_URL": self.redis.url, "no_proxy": "*"}
        self.workers = {}  # version -> its live worker
        self.versions = {}  # the process id of any worker, live or killed -> its version
        self.kills = 0

    def run(self):
        """Returns a summary of what was done."""
        submitter, other = self.commands[self.submitter], self.commands[OTHER[self.submitter]]
        settings = {"name": NAME, "retries": RETRIES, "concurrency": 100, "timeout": 600}
        submitter("submit", self.site.seed, *as_flags(settings | self.options))
        for version in VERSIONS:
            self.start_worker(version)
        self.kill_each_version_on(self.site)
        if self.options.get("check_external"):
            self.kill_each_version_on(self.elsewhere)
        submitter("wait", NAME, "--timeout", 60)
        self.check_records(records_in(other("export", NAME).stdout))

        self.site.is_mended = True
        other("retry", NAME, "--wait")
        self.stop_workers()
        records = self.read_with_both_versions()
        self.check_records(records)
        self.check_status(records)
        repeats = self.check_requests(records)
        shares = self.check_shares(records)

        other("delete", NAME)
        # The list of workers belongs to no crawl.
        left = [key for key in self.redis.client.keys() if not key.endswith(b":workers")]
        assert not left, f"delete left {left}"
        return f"{shares}; {self.kills} kills, {repeats} repeat requests"

    def start_worker(self, version):
        self.workers[version] = start_worker(self.commands[version], lease=LEASE)
        self.versions[self.workers[version].pid] = version

    def stop_workers(self):
        for version, worker in self.workers.items():
            worker.terminate()
            assert exit_status(worker) == 0, f"the {version}'s worker: {worker.log.read_text()}"

    def crashes(self):
        """The logs of the workers that have died by themselves."""
        return [
            f"the {version}'s worker: {worker.log.read_text()}"
            for version, worker in self.workers.items()
            if (worker.poll() or 0) > 0
        ]

    def kill_each_version_on(self, tree):
        """After each kill, the other version works alone until it has taken over the lost pages."""
        held = advance(tree, workers=2)
        for version in VERSIONS:
            self.workers[version].kill()
            self.kills += 1
            time.sleep(LEASE)
            advance(tree, workers=1)
            taken_over = set(held) & set(tree.repeats())
            assert len(taken_over) >= SLOTS, f"nobody took over the leases of the {version}"
            self.start_worker(version)
            held = advance(tree, workers=2)
        tree.allow()

    def read_with_both_versions(self):
        """Returns the records, once Redis and both result files have given the same to each."""
        records, sites = {}, {}
        for version, commands in self.commands.items():
            commands("export", NAME, "-o", "pages.jsonl")
            records[f"the {version}'s export"] = commands.records("pages.jsonl")
        for version, commands in self.commands.items():
            file = self.commands[OTHER[version]].folder / "pages.jsonl"
            reading = f"the {OTHER[version]}'s file, read by the {version}"
            records[reading] = records_in(commands("export", file).stdout)
            commands("export", file, "--sites", "-o", "sites.jsonl")
            sites[reading] = [without(WORDING, site) for site in commands.records("sites.jsonl")]
        check_agreement(records)
        check_agreement(sites)
        return records["the checkout's export"]

    def check_records(self, records):
        """Each URL that the site leads to has one record, with the right status and content."""
        urls = Counter(record["url"] for record in records)
        expect_none("have several records", {url for url, count in urls.items() if count > 1})
        expected = self.site.expected(**self.options)
        expect_none("should have no record", urls.keys() - expected.keys())
        if limit := self.options.get("max_pages"):
            assert len(records) == limit, f"{len(records)} records with --max-pages {limit}"
        else:
            expect_none("have no record", expected.keys() - urls.keys())
        wrong = {r["url"] for r in records if r["error"] or r["status"] != expected[r["url"]]}
        expect_none("have a wrong status or an error", wrong)
        expect_none("lack some content", {r["url"] for r in records if not self.is_whole(r)})

    def is_whole(self, record):
        if record["status"] != 200 or "checked_as" in record:
            return True
        number = int(record["url"].rpartition("/")[2])
        content = self.options.get("content")
        return (
            set(map(self.site.url, self.site.links_on(number))) <= set(record["links"])
            and (not content or text_of(number) in record.get(content, ""))
            and ("audit" in record) == ("audit" in self.options)
        )

    def check_status(self, records):
        statuses = {
            f"the {version}'s status": [without(CHANGING, commands.status(NAME))]
            for version, commands in self.commands.items()
        }
        check_agreement(statuses)
        [status] = statuses["the checkout's status"]
        expected = {
            "state": "done",
            "scheduled": len(records),
            "finished": len(records),
            "queued": 0,
            "in_flight": 0,
            "statuses": Counter(str(r["status"]) for r in records if "checked_as" not in r),
            "checks": Counter(str(r["status"]) for r in records if "checked_as" in r),
        }
        for field, value in expected.items():
            assert status[field] == value, f"status has {field} {status[field]}, not {value}"

    def check_requests(self, records):
        """Returns the number of repeat requests, which only a kill or a failing page excuses."""
        hits = Counter()
        for tree in self.site, self.elsewhere:
            hits.update({tree.url(path): count for path, count in tree.page_hits().items()})
        del hits[self.site.url("/sitemap.xml")]
        urls = {record["url"] for record in records}
        expect_none("were recorded, but never requested", urls - hits.keys())
        expect_none("were requested, but have no record", hits.keys() - urls)
        failed_tries = (1 + RETRIES) * sum(self.site.url(f"/{n}") in urls for n in FAILING)
        repeats = hits.total() - len(hits) - failed_tries
        assert repeats <= SLOTS * self.kills, f"{repeats} repeat requests after {self.kills} kills"
        return repeats

    def check_shares(self, records):
        """Returns in words how many pages, and link checks if any, each version has finished."""
        shares = defaultdict(Counter)
        for record in records:
            kind = "checks" if "checked_as" in record else "pages"
            shares[kind][self.versions[pid_of(record["worker"])]] += 1
        for kind, counts in shares.items():
            assert len(counts) == len(VERSIONS), f"one version finished all {kind}: {counts}"
        return ", ".join(f"{n[RELEASE]} + {n[CHECKOUT]} {kind}" for kind, n in shares.items())


def advance(tree, workers):
    """Answer a stretch of pages. Returns those that are held back once every slot is in use."""
    tree.allow(len(tree.asked) + STRETCH)
    return tree.wait_until_holding(workers * SLOTS)


def as_flags(options):
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        yield flag if value is True else f"{flag}={value}"


def without(fields, row):
    return {field: value for field, value in row.items() if field not in fields}


def expect_none(fault, urls):
    assert not urls, f"{len(urls)} URLs {fault}, such as {min(urls)}"


def check_agreement(readings):
    """All have the rows of the first, which is the release's. They may have further fields."""
    (first, expected), *others = readings.items()
    for name, rows in others:
        assert len(rows) == len(expected), f"{len(rows)} rows in {name}, {len(expected)} in {first}"
        for row, expected_row in zip(rows, expected, strict=True):
            fields = [f for f, value in expected_row.items() if f not in row or row[f] != value]
            assert not fields, f"{fields} differ between {name} and {first}: {row} {expected_row}"


def run(scenario, submitter, programs, folder):
    """Returns whether it passed, and a line for the report."""
    folder = folder / f"{scenario}-{submitter}"
    folder.mkdir()
    with contextlib.ExitStack() as stack:
        crawl = MixedCrawl(SCENARIOS[scenario], submitter, programs, folder, stack)
        try:
            passed, words = True, crawl.run()
        except AssertionError as fault:
            frames = traceback.extract_tb(fault.__traceback__)[1:]
            steps = " > ".join(frame.name for frame in frames)
            passed, words = False, "\n".join([f"FAILED in {steps}: {fault}", *crawl.crashes()])
    return passed, f"{scenario:<10}{submitter:<14}{words}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--release",
        type=Path,
        metavar="DCRAWL",
        help=f"the program of an installed commit {release.COMMIT} (default: install it)",
    )
    parser.add_argument("--only", choices=SCENARIOS, help="run one scenario")
    arguments = parser.parse_args()
    scenarios = [arguments.only] if arguments.only else SCENARIOS

    with tempfile.TemporaryDirectory(prefix="dcrawl-mixed-") as name:
        folder = Path(name)
        source = release.unpack(folder / "source")
        released = arguments.release or release.install(source, folder / "venv")
        programs = {RELEASE: released.absolute(), CHECKOUT: DCRAWL}
        release.require_code(programs[RELEASE], source)
        release.require_code(programs[CHECKOUT], release.PROJECT)

        print("scenario  submitted by  finished by the release + the checkout")
        verdicts = []
        # Two at a time, since a run spends half its time waiting for leases to run out.
        with ThreadPoolExecutor(2) as threads:
            runs = itertools.product(scenarios, VERSIONS)
            runs = [case for case in runs if case != ("checks", CHECKOUT)]  # that has version 2
            for passed, line in threads.map(lambda case: run(*case, programs, folder), runs):
                print(line, flush=True)
                verdicts.append(passed)
    print("passed" if all(verdicts) else "FAILED")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
