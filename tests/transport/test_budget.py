"""The bound on the bytes of the bodies that are held."""

import gzip
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from dcrawl._worker.parser import Parser
from dcrawl._worker.site import SiteWork
from dcrawl._worker.slots import Slots
from tests.support.website import Answer, plain
from tests.transport.support import (
    PATIENCE,
    Staller,
    drive_until,
    fetch_one,
    gather,
    make_request,
    raw,
)

LARGE = bytes(range(256)) * 1000
HEAD = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(LARGE)


@pytest.fixture(autouse=True)
def small_budget(monkeypatch):
    monkeypatch.setattr("dcrawl._transport.transfer.FREE_BYTES", 1000)
    monkeypatch.setattr("dcrawl._transport.budget.SHARED_BYTES", 1000)
    monkeypatch.setattr("dcrawl._transport.budget.LANES", 1)


@pytest.fixture
def blocker(fetcher, transport):
    """A request that holds the only lane until it is aborted."""
    with Staller(HEAD + LARGE[:-1]) as server:
        request = make_request(server.url, transport, timeout=100 * PATIENCE)
        fetcher.start(request)
        drive_until(fetcher, lambda: fetcher._budget._lanes)
        yield request


def start_waiting(fetcher, request):
    fetcher.start(request)
    drive_until(fetcher, lambda: fetcher.is_holding_back)


@pytest.mark.parametrize("keeps_wire", [False, True])
def test_more_large_bodies_than_fit_all_arrive_whole(fetcher, transport, serve, keeps_wire):
    site = serve({"/": plain(LARGE)})
    for _ in range(8):
        fetcher.start(make_request(site.url(), transport, keeps_wire=keeps_wire))
    assert [response.body == LARGE for response in gather(fetcher, 8)] == [True] * 8
    assert len(site.log) == 8
    assert (fetcher._budget._room, fetcher._budget._lanes) == (1000, set())


def test_a_large_body_waits_off_the_clock_and_a_small_one_passes(
    fetcher, transport, serve, blocker, skip_time
):
    site = serve({"/large": plain(LARGE), "/small": plain(b"x" * 1000)})
    start_waiting(fetcher, make_request(site.url("/large"), transport))
    skip_time(2 * PATIENCE)
    assert fetch_one(fetcher, make_request(site.url("/small"), transport)).failure is None
    fetcher.abort(blocker)
    [response] = gather(fetcher, 1)
    assert response.body == LARGE
    assert response.elapsed < PATIENCE


def test_a_body_that_has_waited_can_still_time_out(fetcher, transport, blocker, skip_time):
    with Staller(HEAD + LARGE[:-1]) as server:
        start_waiting(fetcher, make_request(server.url, transport))
        fetcher.abort(blocker)
        skip_time(2 * PATIENCE)
        assert gather(fetcher, 1)[0].failure == "timeout"


def test_a_waiting_request_can_be_aborted(fetcher, transport, blocker):
    with Staller(HEAD + LARGE[:5000]) as server:
        start_waiting(fetcher, request := make_request(server.url, transport))
        fetcher.abort(request)
        assert server.saw_hang_up()
    assert not fetcher._budget.has_waiters


@pytest.mark.parametrize(
    ("second", "failure"), [(LARGE, None), (LARGE[:5000], "protocol")], ids=["whole", "cut"]
)
def test_a_server_that_hung_up_during_the_wait_is_asked_once_more(
    fetcher, transport, serve, blocker, second, failure
):
    bodies = iter([LARGE[:5000], second])
    site = serve({"/": lambda hit: raw(HEAD + next(bodies))})
    start_waiting(fetcher, make_request(site.url(), transport))
    fetcher.abort(blocker)
    assert gather(fetcher, 1)[0].failure == failure
    assert len(site.log) == 2


def test_bodies_are_decompressed_only_as_they_are_read(fetcher, transport, serve, monkeypatch):
    monkeypatch.setattr("dcrawl._worker.slots._UNREAD_BYTES", 50_000)
    site = serve({"/": Answer(gzip.compress(bytes(100_000)), headers={"Content-Encoding": "gzip"})})
    slots = Slots(fetcher, Parser(fetcher), 10)
    for _ in range(5):
        slots.start(make_request(site.url(), transport))
    while slots.unread + len(fetcher._ended) < 5:
        slots.receive(0.005)
    for _ in range(5):
        slots.receive(0)
        assert slots.unread == 1
        slots.read_one()
    assert slots.taken == 0


def test_reading_a_large_body_is_on_no_other_requests_clock(
    fetcher, transport, serve, monkeypatch, skip_time
):
    monkeypatch.setattr("dcrawl._worker.slots._LARGE_BODY", len(LARGE))
    slots = Slots(fetcher, Parser(fetcher), 10)
    with Staller() as server:
        slots.start(make_request(server.url, transport))
        slots.start(make_request(serve({"/": plain(LARGE)}).url(), transport))
        slots.receive(PATIENCE)
        clock = SimpleNamespace(monotonic=iter([0, 2 * PATIENCE]).__next__)
        monkeypatch.setattr("dcrawl._worker.slots.time", clock)
        assert slots.read_one()
        skip_time(2 * PATIENCE)
        assert fetcher.wait(0) == []


def test_an_overdue_lease_is_renewed_while_bodies_wait(fetcher, transport, serve, blocker):
    slots = Slots(fetcher, Parser(fetcher), 10)
    site = Mock()
    site.context.leases = {"overdue": 0.0}
    site._crawl.worker.slots, site._crawl.longest_attempt = slots, 90
    SiteWork.renew_leases(site)
    site.context.frontier.renew.assert_not_called()

    start_waiting(fetcher, make_request(serve({"/": plain(LARGE)}).url(), transport))
    slots.receive(0)
    SiteWork.renew_leases(site)
    assert site.context.frontier.renew.call_args.args[1] == ["overdue"]
