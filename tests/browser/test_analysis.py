"""Reading new video: everything on the analysis page moves on one clock."""

import pytest
from playwright.sync_api import expect

from tests.support.installation import wait_for
from tests.support.steps import button, create_subject, downloaded, link, log_in, wait_for_jobs

COLOURS_DOWN_THE_FIRST_LANE = """(canvas, share) => {
    const gutter = Number(canvas.dataset.gutter);
    const x = gutter + share * (canvas.width - gutter);
    const { data } = canvas.getContext("2d").getImageData(x, 1, 1, 20);
    return new Set(new Uint32Array(data.buffer)).size;
}"""


def test_the_analysis_page(trained, page, visit_video):
    trained.serve()
    log_in(page, trained, "ada")
    link(page, "p01").click()
    link(page, "Analyses").click()
    page.wait_for_load_state()
    page.locator("input[type=file]").set_input_files(visit_video)
    link(page, "Open").click()
    page.wait_for_function("() => document.querySelector('video')?.readyState >= 2")
    expect(page.locator("#episodes tbody tr")).to_have_count(2)
    wait_for_jobs(page)

    timeline, now, video = page.locator(".timeline"), page.locator(".now"), page.locator("video")
    femap = page.locator("fe-map[data-ready] canvas")
    expect(now).to_contain_text("FEMap: neutral")
    box, gutter = timeline.bounding_box(), int(timeline.get_attribute("data-gutter"))

    def at(seconds):
        return box["x"] + gutter + (box["width"] - gutter) * seconds / 6, box["y"] + 10

    def picture(canvas):
        return canvas.evaluate("canvas => canvas.toDataURL()")

    at_rest = picture(femap)
    page.mouse.click(*at(2.05))
    expect(now).to_contain_text("FEMap: happiness · intensity")
    smile = page.locator(".intensities > span", has_text="happiness").locator("data")
    assert float(smile.text_content()) > 0.7
    link(page, "All methods").click()
    expect(now).to_contain_text("FEMap: happiness · SVM: happiness · Swarms: happiness")
    assert video.evaluate("video => video.currentTime") == pytest.approx(2.0, abs=0.05)
    assert picture(femap) != at_rest

    is_drawn = """() => {
        const { width, height } = (canvas = document.querySelector(".overlay"));
        return canvas.getContext("2d").getImageData(0, 0, width, height).data.some(Boolean);
    }"""
    page.wait_for_function(is_drawn)
    page.get_by_label("Mesh and gaze").uncheck()
    page.wait_for_function(f"() => !({is_drawn})()")

    button(page, "Play").click()
    expect(page.locator(".clock")).to_have_text("0:05.9 / 0:06.0")
    expect(now).to_contain_text("neutral")
    expect(button(page, "Play")).to_be_visible()

    # Point at the cell that the frame table gives for 4.5 s, and choose it.
    rows = downloaded(page, link(page, "Frame table")).decode().splitlines()
    row, col = next(r for r in rows if ",4.5," in r and "femap" in r).split(",")[9:11]
    page.locator("fe-map").evaluate("(map, cell) => map.point(cell)", int(row) * 30 + int(col))
    femap.press("Enter")
    expect(page.locator(".visits")).to_contain_text("The face was at this cell")
    expect(now).to_contain_text("FEMap: surprise")

    box, gutter = timeline.bounding_box(), int(timeline.get_attribute("data-gutter"))
    page.mouse.move(*at(3.85))
    page.mouse.down()
    page.mouse.move(*at(4.95), steps=3)
    page.mouse.up()
    expect(page.get_by_label("From", exact=True)).to_have_value("0:03.8")
    name = page.get_by_label("Label or marker's name")
    name.fill("gasp")
    button(page, "Mark as reference").click()
    wait_for(lambda: timeline.bounding_box()["height"] > box["height"])  # by the new lane
    expect(page.locator("#spans-reference .span")).to_contain_text("0:03.8 – 0:05.0")
    button(page, "Add to calibration and retrain").click()
    expect(page.get_by_text("read by model 2")).to_be_visible()
    expect(page.locator(".times")).to_contain_text("gasp")
    # The new model's answers are shown where the person was working.
    assert page.locator(".clock").text_content() == "0:04.9 / 0:06.0"
    assert page.get_by_label("From", exact=True).input_value() == "0:03.8"
    assert name.input_value() == "gasp"
    expect(now).to_contain_text("FEMap: gasp")
    expect(page.locator(".intensities")).to_contain_text("gasp")
    assert b"happiness" in downloaded(page, link(page, "Episodes"))


def test_a_stretch_is_selected_and_named_on_a_small_screen(trained, page, visit_video):
    trained.run("analyze", "p01", visit_video, "--csv", "-")
    trained.serve()
    page.set_viewport_size({"width": 1280, "height": 800})
    log_in(page, trained, "ada")

    # Say that the smile, from 1 s to 3 s, is unfamiliar.
    def with_unfamiliar_smile(route):
        unfamiliar = [int(10 <= tick < 30) for tick in range(60)]
        route.fulfill(json=route.fetch().json() | {"unfamiliar": unfamiliar})

    page.route("**/timeline.json*", with_unfamiliar_smile)
    link(page, "p01").click()
    link(page, "Analyses").click()
    link(page, "Open").click()
    expect(page.locator(".now")).to_contain_text("FEMap: neutral")
    wait_for_jobs(page)
    for control in ("Mark as reference", "Place a marker", "Add to calibration"):
        expect(button(page, control)).to_be_in_viewport(ratio=1)

    timeline = page.locator(".timeline")
    assert timeline.evaluate(COLOURS_DOWN_THE_FIRST_LANE, 4.55 / 6) == 1
    assert timeline.evaluate(COLOURS_DOWN_THE_FIRST_LANE, 2.05 / 6) > 1

    button(page, "Zoom in").click()  # to the first 5 s
    box = timeline.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 10)
    page.mouse.down()
    for beyond in range(2, 30, 4):
        page.mouse.move(box["x"] + box["width"] + beyond, box["y"] + 10)
    page.mouse.up()
    assert page.get_by_label("to", exact=True).input_value() == "0:05.0"

    name = page.get_by_label("Label or marker's name")
    name.fill("film")
    name.press("Enter")
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#spans-marker .span")).to_contain_text("film")
    assert page.locator("#spans-reference .span").count() == 0
    name.press("Enter")
    expect(button(page, "Place a marker")).to_be_focused()


def test_a_recording_without_a_model_shows_the_tracks_that_were_picked(
    installation, page, visit_video
):
    installation.add_account("ada")
    installation.serve()
    log_in(page, installation, "ada")
    create_subject(page, "p09")
    link(page, "Add ordinary video").click()
    page.wait_for_load_state()
    page.locator("input[type=file]").set_input_files(visit_video)
    link(page, "Open").click()
    expect(page.locator(".overview")).to_contain_text("Facing the camera")
    wait_for_jobs(page)
    assert downloaded(page, link(page, "Measures table")).count(b",ok,") == 60

    def lanes():
        """Those of numbers, between the expression's and the axis."""
        return (page.locator(".timeline").bounding_box()["height"] - 25 - 18) / 29

    wait_for(lambda: lanes() == 7)
    page.get_by_text("Choose the tracks").click()
    page.get_by_label("Gaze yaw").check()
    wait_for(lambda: lanes() == 8)
    for seconds, shown in [("soon", "0:00.0"), ("99", "0:05.9"), ("2.3", "0:02.3")]:
        page.goto(f"{page.url.split('?')[0]}?t={seconds}")
        expect(page.locator(".clock")).to_have_text(f"{shown} / 0:06.0")
    page.wait_for_function(
        "() => Math.abs(document.querySelector('video').currentTime - 2.3) < 0.05"
    )
    wait_for(lambda: lanes() == 8)
    with page.expect_response("**/track.json*name=yaw"):
        page.get_by_label("The camera mirrored this picture").check()
