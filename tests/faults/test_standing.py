import pytest

from tests.faults import standing
from tests.support import redis_server


@pytest.mark.skipif(not redis_server.PROGRAM, reason="redis-server is not on PATH")
def test_the_parts_join_back_to_every_id_with_each_page_once(tmp_path):
    assert standing.run(standing.QUICK, seed=1, folder=tmp_path).startswith("24 ids")
