"""Chromium, and what a user does in it. Tests that use it skip where there is none."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (path := os.environ.get("GATEWRIGHT_CHROMIUM") or shutil.which("chromium")):
        pytest.skip("there is no chromium on the PATH, and GATEWRIGHT_CHROMIUM names none")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def new_page(browser):
    """Opens an address. The page must raise no error, and ask for nothing from elsewhere."""
    context, faults = browser.new_context(viewport={"width": 1440, "height": 900}), []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
    context.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))

    def open_page(address):
        page = context.new_page()
        page.goto(address)
        return page

    yield open_page
    context.close()
    assert not faults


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
