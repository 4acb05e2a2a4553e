"""Steps that the browser tests share."""

from playwright.sync_api import expect

PHONE = {"width": 390, "height": 740}

expect.set_options(timeout=30_000)


def press(page, key):
    """A key that leads to another page."""
    with page.expect_navigation():
        page.keyboard.press(key)


def click(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.click()


def text_of(page, selector="body"):
    return " ".join(page.locator(selector).first.inner_text().split())
