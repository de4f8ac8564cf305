"""Reading new video: everything on the analysis page moves on one clock."""

import pytest
from playwright.sync_api import expect

from tests.support.steps import button, downloaded, link, log_in, wait_for_jobs

GUTTER = 68  # the lanes' names, left of the timeline's first tick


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
    box = timeline.bounding_box()

    def at(seconds):
        return box["x"] + GUTTER + (box["width"] - GUTTER) * seconds / 6, box["y"] + 10

    def picture(canvas):
        return canvas.evaluate("canvas => canvas.toDataURL()")

    at_rest = picture(femap)
    page.mouse.click(*at(2.05))
    expect(now).to_contain_text("FEMap: happiness · SVM: happiness · Swarms: happiness")
    assert video.evaluate("video => video.currentTime") == pytest.approx(2.0, abs=0.05)
    assert picture(femap) != at_rest

    bare = picture(page.locator(".points"))
    page.get_by_label("Tracked points").check()
    page.wait_for_function(
        "bare => document.querySelector('.points').toDataURL() !== bare", arg=bare
    )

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

    box = timeline.bounding_box()
    page.mouse.move(*at(3.85))
    page.mouse.down()
    page.mouse.move(*at(4.95), steps=3)
    page.mouse.up()
    expect(page.get_by_label("From", exact=True)).to_have_value("0:03.8")
    page.get_by_label("Label or marker's name").fill("gasp")
    button(page, "Mark as reference").click()
    expect(page.locator("#spans-reference .span")).to_contain_text("0:03.8 – 0:05.0")
    button(page, "Add to calibration and retrain").click()
    expect(page.get_by_text("read by model 2")).to_be_visible()
    expect(page.locator(".times")).to_contain_text("gasp")
    assert b"happiness" in downloaded(page, link(page, "Episodes"))
