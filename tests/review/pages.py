"""What the browser tests do to a page."""

from playwright.sync_api import expect


def at(page, x, y):
    """The pixel at these shares of the large plot's axes."""
    box = page.locator(".workbench .frame").bounding_box()
    return box["x"] + x * box["width"], box["y"] + (1 - y) * box["height"]


def drag(page, start, by):
    if not isinstance(start, tuple):
        box = start.bounding_box()
        start = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(start[0] + by[0], start[1] + by[1], steps=4)
    page.mouse.up()


def button(page, name):
    return page.get_by_role("button", name=name).first


def saved(page):
    expect(page.locator(".saved")).to_have_text("All changes saved")


def name_it(page, name):
    page.get_by_label("Name", exact=True).fill(name)
    page.keyboard.press("Enter")
    expect(page.locator(".counts th").first).to_have_text(name)


def shown_count(page, path):
    return page.locator(f'.counts tr[data-population="{path}"] td').first
