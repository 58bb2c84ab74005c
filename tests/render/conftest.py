import pytest

from tests.render.support import Desk
from tests.support.addresses import network as network


@pytest.fixture(scope="package")
def desk():
    """One browser serves most tests, so each also shows that the last left it well."""
    desk = Desk()
    yield desk
    desk.renderer.close()


@pytest.fixture
def warm_browser(desk, monkeypatch):
    """Lends the desk's browser to the workers in this process, as starting one costs the most."""

    def lend(wake):
        monkeypatch.setattr(desk, "wake", wake)
        return desk.renderer

    monkeypatch.setattr("dcrawl._worker.extensions.render.pool.Renderer", lend)
    monkeypatch.setattr(desk.renderer, "close", lambda: None)


@pytest.fixture
def own_desk():
    desk = Desk()
    yield desk
    desk.renderer.close()
