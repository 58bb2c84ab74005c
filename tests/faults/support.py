"""What the fault tests share."""

import re

from tests.support.waiting import eventually

SLOTS = 4

# Longer than any test, so a crawl that ends has waited for no lease.
ENDLESS_LEASE = 600
# For a worker that is alone until it is lost. After a stall it does not take back its own leases,
# so these never run out early, however busy the machine is.
SHORT_LEASE = 1


def start_worker(commands, *options, lease=ENDLESS_LEASE, **settings):
    return commands.start(
        "worker", "--slots", SLOTS, "--lease-timeout", lease, *options, **settings
    )


def submit(coordinator, tree, **options):
    """No answer that a test holds back is given up on."""
    return coordinator.submit(tree.seed, timeout=600, **options)


def pid_of(worker_id):
    return int(re.search(r"-(\d+)-[0-9a-f]{4}(-v\d+)?$", worker_id)[1])


def worker_pids(coordinator):
    return {pid_of(worker.id) for worker in coordinator.workers()}


def exit_status(process):
    eventually(lambda: process.poll() is not None)
    assert "Traceback" not in process.log.read_text(), process.log.read_text()
    return process.returncode


def lines_with(words, process):
    return [line for line in process.log.read_text().splitlines() if words in line]


def wait_until_said(words, process):
    eventually(lambda: lines_with(words, process) or process.poll() is not None)
    assert lines_with(words, process), process.log.read_text()


def wait_until_finished(crawl, pages):
    eventually(lambda: crawl.status().finished >= pages)


def wait_until_written(file, records):
    eventually(lambda: file.exists() and file.read_text().count("\n") >= records)


def assert_ends_whole(crawl, tree):
    """It ends by itself, with one good record for each page."""
    eventually(lambda: crawl.status().has_ended)
    status = crawl.status()
    assert (status.state, status.statuses) == ("done", {"200": tree.size})
    assert (status.scheduled, status.queued, status.in_flight) == (tree.size, 0, 0)
    assert sorted(page.url for page in crawl.pages()) == tree.all_urls()


def assert_holds_each_page_once(commands, file_name, tree):
    assert sorted(record["url"] for record in commands.records(file_name)) == tree.all_urls()
