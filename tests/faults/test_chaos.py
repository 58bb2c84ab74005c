import pytest

from tests.faults import chaos
from tests.support import redis_server


@pytest.mark.skipif(not redis_server.PROGRAM, reason="redis-server is not on PATH")
def test_a_crawl_comes_through_every_kind_of_fault_at_once(tmp_path):
    report = chaos.run(chaos.QUICK, seed=1, folder=tmp_path)

    print(report)
    assert report.passed
