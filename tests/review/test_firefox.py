"""The main paths in Firefox, through Mozilla's driver, since Playwright needs its own build."""

import os
import shutil

import pandas as pd
import pytest

import gatewright as gw

PATIENCE_SECONDS = 30


class Firefox:
    def __init__(self, marionette):
        self.marionette = marionette
        marionette.timeout.implicit = PATIENCE_SECONDS

    def find(self, selector):
        return self.marionette.find_element("css selector", selector)

    def find_text(self, tag, text):
        return self.marionette.find_element("xpath", f"//{tag}[contains(., '{text}')]")

    def mouse(self):
        return self.marionette.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})

    def type(self, text):
        self.marionette.actions.sequence("key", "keyboard").send_keys(text).perform()


@pytest.fixture
def firefox(tmp_path):
    path = os.environ.get("GATEWRIGHT_FIREFOX") or shutil.which("firefox-esr")
    if not (path := path or shutil.which("firefox")):
        pytest.skip("there is no Firefox on the PATH, and GATEWRIGHT_FIREFOX names none")
    from marionette_driver.marionette import Marionette

    downloads = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(tmp_path),
        "browser.download.alwaysOpenPanel": False,  # It would take the next click.
    }
    log = str(tmp_path / "firefox.log")
    marionette = Marionette(bin=path, port=0, headless=True, prefs=downloads, gecko_log=log)
    try:
        marionette.start_session()
        marionette.set_window_rect(width=1280, height=900)
        yield Firefox(marionette)
    finally:
        marionette.cleanup()


def test_edit_accept_download_and_draw(firefox, tab, run, tmp_path):
    from marionette_driver import Wait
    from marionette_driver.keys import Keys

    before = gw.load_run(run).gate("flow04", "Lymphocytes").shape.vertices
    edit = tab.server.address + "#page=edit&population=Lymphocytes&sample="
    firefox.marionette.navigate(edit + "flow04")
    firefox.find(".workbench .plot[aria-busy=false]")
    corner = firefox.find(".handle.moves")
    pressed = firefox.mouse().pointer_move(0, 0, origin=corner).pointer_down()
    pressed.pointer_move(-12, 8, origin="pointer").pointer_up().perform()
    firefox.find("aside .badge.edited")
    after = gw.load_run(run).gate("flow04", "Lymphocytes").shape.vertices
    assert after[0][0] < before[0][0]
    assert after[1:] == before[1:]

    firefox.marionette.navigate(edit + "flow05")
    firefox.find('.workbench svg[aria-label^="flow05"]')
    firefox.find("aside button.primary:enabled")
    firefox.type("a")
    wait = Wait(firefox.marionette, PATIENCE_SECONDS)
    wait.until(lambda _: gw.load_run(run).samples["flow05"].gates["Lymphocytes"].reviewed)

    firefox.find_text("button", "Download").click()
    firefox.find_text("button", "Population table").click()
    (file,) = wait.until(lambda _: [f for f in tmp_path.glob("*.csv") if f.stat().st_size])
    table = pd.read_csv(file).query("sample == 'flow04' and population == 'Lymphocytes'")
    assert list(table["count"]) == [gw.load_run(run).samples["flow04"].counts["Lymphocytes"]]

    firefox.marionette.navigate(tab.server.address + "#page=draw&population=&sample=flow01")
    surface = firefox.find(".sketch .surface")
    for x, y in [(-200, 230), (60, 230), (0, -50), (-200, 230)]:
        firefox.mouse().pointer_move(x, y, origin=surface).click().perform()
    assert firefox.find("dialog input") == firefox.marionette.get_active_element()
    firefox.type("Triangle" + Keys.ENTER)
    firefox.find('.counts [data-population="Triangle"]')
    assert gw.load_run(run).samples["flow01"].counts["Triangle"] > 0
