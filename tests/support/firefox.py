"""A stock Firefox, driven through Marionette. Playwright needs a build of its own."""

import base64
import warnings
from contextlib import contextmanager

import cv2
from marionette_driver import By, Wait, errors
from marionette_driver.marionette import Marionette

from femap.drawing import draw_frames
from tests.support.services import free_port

PREFERENCES = {
    "media.navigator.streams.fake": True,  # a camera that shows plain colours
    "media.navigator.permission.disabled": True,
    "network.dns.disabled": True,  # so that Firefox calls none of its own services
    "network.proxy.type": 0,
    "ui.prefersReducedMotion": 1,  # smooth scrolling would move things from under the mouse
}
PATIENCE = 240  # seconds, only to keep a broken test from hanging
PAGE_CHANGED = (
    errors.StaleElementException,
    errors.ElementClickInterceptedException,
    errors.ElementNotInteractableException,
)

FIND = """const [selector, text] = arguments;
    return document.readyState === "complete" && [...document.querySelectorAll(selector)].find(
        (found) => found.checkVisibility() && !found.disabled && found.textContent.includes(text));
"""
NOTE_ERRORS = """window.pageErrors = [];
    Services.console.registerListener((entry) => {
        if (entry instanceof Ci.nsIScriptError && entry.flags === entry.errorFlag
            && entry.sourceName.startsWith("http")) window.pageErrors.push(entry.message);
    });
"""
DRAWN_CAMERA = """const [sources, width, height] = arguments;
    const pictures = sources.map((src) => Object.assign(new Image(), { src }));
    const canvas = Object.assign(document.createElement("canvas"), { width, height });
    const [pen, began] = [canvas.getContext("2d"), performance.now()];
    const now = () => Math.floor((performance.now() - began) / 100) % pictures.length;
    setInterval(() => pen.drawImage(pictures[now()], 0, 0), 100);
    navigator.mediaDevices.getUserMedia = async () => canvas.captureStream();
    const { camera } = document.querySelector("guided-recording, live-view");
    camera.close();
    return camera.open();
"""


@contextmanager
def open_firefox(program, folder):
    # It drops a socket each time that it finds Firefox not yet listening.
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        driver = Marionette(
            app="fxdesktop",
            bin=program,
            port=free_port(),
            headless=True,
            prefs=PREFERENCES,
            workspace=str(folder),
            gecko_log=str(folder / "firefox.txt"),
        )
    try:
        driver.start_session()
        driver.set_window_rect(width=1280, height=1000)
        yield Firefox(driver)
    finally:
        driver.cleanup()


class Firefox:
    """Each step waits for its element, which is the first visible one that holds the text."""

    def __init__(self, driver):
        self.driver = driver
        self._in_browser(NOTE_ERRORS)

    def _in_browser(self, script):
        with self.driver.using_context("chrome"):
            return self.driver.execute_script(script)

    @property
    def errors(self):
        """The script errors of all pages so far."""
        return self._in_browser("return window.pageErrors")

    def run(self, script, *arguments):
        return self.driver.execute_script(script, arguments, sandbox=None)

    def _until(self, condition, about):
        wait = Wait(self.driver, PATIENCE, ignored_exceptions=PAGE_CHANGED)
        return wait.until(lambda _: condition(), message=about)

    def wait_for(self, expression):
        return self._until(lambda: self.run(f"return {expression}"), expression)

    def find(self, selector, text=""):
        return self._until(lambda: self.run(FIND, selector, text), f"{selector} {text}")

    def click(self, text, selector="a, button"):
        self._until(lambda: self.find(selector, text).click() or True, f"clicking {text}")

    def fill(self, **fields):
        for name, value in fields.items():
            field = self.find(f"[name={name}]")
            field.clear()
            field.send_keys(value)

    def choose_files(self, *paths):
        self.find("file-uploader:defined")
        self.driver.find_element(By.CSS_SELECTOR, "[type=file]").send_keys(
            "\n".join(map(str, paths))
        )

    def press(self, key):
        self.driver.actions.sequence("key", "keyboard").send_keys(key).perform()

    def drag(self, element, start, end):
        """Between two (x, y), in pixels from the element's top left."""
        self.run("arguments[0].scrollIntoView({ block: 'center' })", element)
        box = self.run("return arguments[0].getBoundingClientRect().toJSON()", element)
        start, end = ((round(box["x"] + x), round(box["y"] + y)) for x, y in (start, end))
        mouse = self.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(*start).pointer_down().pointer_move(*end).pointer_up().perform()

    def show_face(self, script, size=(480, 360)):
        """Loop the drawn script as this page's camera. Firefox cannot take a file for one."""
        jpegs = (cv2.imencode(".jpg", f)[1] for f in draw_frames(script, size=size, seed=5))
        sources = [f"data:image/jpeg;base64,{base64.b64encode(each).decode()}" for each in jpegs]
        self.wait_for("document.querySelector('video')?.currentTime")
        self.run(DRAWN_CAMERA, sources, *size)
