"""Finding and using the parts of the dashboard in a browser."""

import re

from playwright.sync_api import expect

expect.set_options(timeout=60_000)


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def headline(page):
    """A locator that matches several fails at once, as any heading would on the page being left."""
    return page.get_by_role("heading", level=1)


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def after_a_refresh(page):
    for _ in range(2):  # the second begins once the first is drawn
        with page.expect_response(re.compile("/activity")):
            pass
