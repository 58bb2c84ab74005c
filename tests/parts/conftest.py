import pytest

from dcrawl import Coordinator
from tests.archive.conftest import bucket, no_hard_links, s3_server  # noqa: F401
from tests.parts.support import Tree


@pytest.fixture
def tree(serve, real_redis):
    """`tree(pages, **options)` submits a crawl of a Tree, named "tree"."""

    def submit(pages=30, **options):
        return Tree(serve, Coordinator(real_redis.url), real_redis, pages, options)

    return submit
