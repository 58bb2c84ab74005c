import pytest

import dcrawl
from tests.support.addresses import network as network


@pytest.fixture
def spider():
    return dcrawl.Spider("shop")
