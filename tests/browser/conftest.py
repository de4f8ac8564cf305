import os
import re
import shutil
from contextlib import ExitStack, closing
from functools import partial

import pytest
from playwright.sync_api import expect, sync_playwright

OUR_SERVERS = ("http://127.0.0.1:", "http://lab.test:")  # the second is mapped to the first
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
NO_GPU = ["--disable-gpu", "--disable-software-rasterizer"]  # or it emulates one, slowly
# The address bar is made of web pages, which cost each window more than most of ours do.
UNUSED_FEATURES = (
    "InitialWebUI,PreloadTopChromeWebUI,SpareRendererForSitePerProcess,WebUIOmniboxAimPopup,"
    "WebUIOmniboxFullPopup,WebUIOmniboxPopup,WebUIReloadButton"
)

expect.set_options(timeout=240_000)  # only to keep a broken test from hanging


@pytest.fixture(scope="session")
def launch():
    """Starts a Chromium with further flags."""
    chromium = os.environ.get("FEMAP_TEST_CHROMIUM") or shutil.which("chromium")
    if not chromium:
        pytest.skip("Chromium is neither on the PATH nor named by FEMAP_TEST_CHROMIUM")
    with sync_playwright() as playwright:

        def launch(*flags):
            return playwright.chromium.launch(
                executable_path=chromium, args=[*QUIET, *NO_GPU, *flags]
            )

        # Only the last such flag counts, so ours must repeat Playwright's.
        with closing(launch()) as plain:
            command = plain.new_browser_cdp_session().send("SystemInfo.getInfo")["commandLine"]
        disabled = [*re.findall(r"--disable-features=(\S+)", command), UNUSED_FEATURES]
        yield partial(launch, f"--disable-features={','.join(disabled)}")


@pytest.fixture(scope="session")
def shared_browser(launch):
    return launch()


@pytest.fixture
def open_page(launch, shared_browser):
    """Opens pages in Chromium, and fails the test on a script error or an outside request.

    Each page has its own cookies and storage. One with flags gets a browser of its own.
    """
    faults = []

    def note_outside(request):
        if request.url.startswith("http") and not request.url.startswith(OUR_SERVERS):
            faults.append(request.url)

    with ExitStack() as opened:

        def open_page(*flags, **options):
            browser = opened.enter_context(closing(launch(*flags))) if flags else shared_browser
            # Smooth scrolling would move things from under the mouse.
            screen = {"viewport": {"width": 1280, "height": 900}, "reduced_motion": "reduce"}
            page = opened.enter_context(browser.new_context(**screen, **options)).new_page()
            page.set_default_timeout(240_000)
            page.on("pageerror", lambda error: faults.append(error))
            page.on(
                "console", lambda m: "Content Security Policy" in m.text and faults.append(m.text)
            )
            page.on("request", note_outside)
            return page

        yield open_page
    assert not faults


@pytest.fixture
def page(open_page):
    return open_page()
