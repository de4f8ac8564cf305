"""The main journey in Firefox, the webcam included."""

import os
import shutil

import pytest

from tests.support.firefox import open_firefox
from tests.support.installation import PASSWORD

pytestmark = pytest.mark.browser

IS_IDLE = "!document.querySelector('[data-changing]')"
VIDEO = "document.querySelector('video')"


@pytest.fixture
def firefox(tmp_path):
    names = (os.environ.get("FEMAP_TEST_FIREFOX", ""), "firefox-esr", "firefox")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Firefox is neither on the PATH nor named by FEMAP_TEST_FIREFOX")
    with open_firefox(program, tmp_path) as firefox:
        yield firefox


def test_from_the_webcam_to_results(firefox, installation, calibration_videos, visit_video):
    installation.add_account("ada")
    installation.serve()
    firefox.driver.navigate(installation.url)
    firefox.fill(name="ada", password=PASSWORD)
    firefox.click("Log in", "button")
    firefox.click("New subject")
    firefox.fill(code="p01")
    firefox.click("Create the subject")

    videos = {expression: path for path, expression, _ in calibration_videos}
    firefox.choose_files(videos["neutral"], videos["surprise"])
    firefox.click("Upload 2 files")
    firefox.wait_for("document.querySelectorAll('.recording').length === 2")
    record_a_smile(firefox)

    firefox.click("Label the categories")
    firefox.find(".verdict", "happiness")
    firefox.wait_for(IS_IDLE)
    firefox.press("a")
    firefox.click("Train", "button")
    firefox.find("fe-map[data-ready] canvas")
    firefox.find(".legend", "happiness")

    firefox.click("Analyse new video")
    firefox.choose_files(visit_video)
    firefox.click("Open", "a[href^='/recordings/']")
    play_and_mark(firefox)

    firefox.click("Live", ".tabs a")
    firefox.find(".reading h2", "No face")  # from Firefox's own fake camera
    for label in ("happiness", "surprise"):
        firefox.show_face([(label, 1)])
        firefox.find(".reading h2", label)

    firefox.click("My study")
    firefox.click("Results")
    firefox.find("#trials tbody tr", "film")
    firefox.wait_for("document.querySelector('.result-figure')?.naturalWidth")
    assert firefox.errors == []
    assert "Traceback" not in installation.log.read_text()


def record_a_smile(firefox):
    """The model learns happiness only from this, which is Firefox's own recording."""
    firefox.click("Record them with the webcam")
    firefox.show_face([("neutral", 1.5), ("happiness", 1.5)])
    firefox.fill(expressions="happy", repetitions="2", neutral="0")
    firefox.click("Begin")
    firefox.click("Record", "button")
    firefox.find(".findings li:not(.concern)", "Face found")
    firefox.click("Keep it")
    firefox.find("h2", "That was the last take")
    assert firefox.run(f"return {VIDEO}.srcObject.active") is False


def play_and_mark(firefox):
    firefox.find("#episodes", "happiness")
    firefox.wait_for(f"{VIDEO}?.readyState >= 2 && {IS_IDLE}")
    firefox.find(".now", "FEMap: neutral")
    timeline = firefox.find(".timeline")
    gutter = int(timeline.get_attribute("data-gutter"))
    second = (timeline.rect["width"] - gutter) / 6
    firefox.drag(timeline, *((gutter + seconds * second, 10) for seconds in (1.05, 2.05)))
    firefox.find(".now", "FEMap: happiness")
    assert firefox.run(f"return {VIDEO}.currentTime") == pytest.approx(2.0, abs=0.05)

    firefox.fill(name="film")
    firefox.click("Place a marker")
    firefox.find(".span", "0:01.0 – 0:02.1")
    firefox.click("Play")
    firefox.find(".clock", "0:05.9 / 0:06.0")
