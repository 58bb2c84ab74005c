import pytest

import dcrawl


@pytest.fixture
def spider():
    return dcrawl.Spider("shop")
