import pytest

from tests.render.support import Desk
from tests.support.addresses import network as network


@pytest.fixture(scope="module")
def desk():
    """One browser serves a whole module, so each test also shows that the last left it well."""
    desk = Desk()
    yield desk
    desk.renderer.close()


@pytest.fixture
def own_desk():
    desk = Desk()
    yield desk
    desk.renderer.close()
