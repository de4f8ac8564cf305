"""From uploaded videos to a FEMap, against the real server and its workers."""

import re
import shutil
from xml.etree import ElementTree

from playwright.sync_api import expect

from engine.labels import BASIC_LABELS
from tests.conftest import on_both
from tests.support.steps import (
    button,
    create_account,
    create_subject,
    downloaded,
    link,
    log_in,
    wait_for_jobs,
)


@on_both
def test_from_videos_to_a_map(installation, page, calibration_videos, faceless_video, tmp_path):
    installation.serve()
    setup_link = installation.url + installation.logged(r"/setup/\w+")
    create_account(page, setup_link, "ada")
    assert page.request.get(setup_link).status == 404
    create_subject(page, "p01")

    videos = {expression: path for path, expression, _ in calibration_videos}
    videos["happiness"] = shutil.copy(videos["happiness"], tmp_path / "happy_2.mp4")
    (tmp_path / "notes.mp4").write_text("These are notes, not a video.")
    files = [*videos.values(), tmp_path / "notes.mp4", faceless_video]
    page.locator("input[type=file]").set_input_files(files)
    row = page.locator(".files li", has_text="happy_2.mp4")
    expect(row.get_by_label("Expression")).to_have_value("happiness")
    button(page, "Upload 9 files").click()
    expect(page.locator(".files li", has_text="notes.mp4")).to_contain_text("not a video")
    expect(page.locator(".recording", has_text="wall.mp4")).to_contain_text("No face was found")
    expect(page.locator(".strip")).to_have_count(7)

    link(page, "Label the categories").click()
    label_by_keyboard(page)
    explore_the_map(page)

    first_model = page.locator("map-explorer").get_attribute("id")
    link(page, "Categories").click()
    page.locator(".category", has_text="Grimace").first.get_by_role("button", name="anger").click()
    expect(page.locator(".verdict", has_text="anger").first).to_be_visible()
    button(page, "Train").click()
    link(page, "Model 1").click()
    expect(page.locator("map-explorer")).to_have_id(first_model)
    expect(page.get_by_text("the map of model 1, which is not in use")).to_be_visible()
    assert "Traceback" not in installation.log.read_text()


def label_by_keyboard(page):
    cards = page.locator(".category")
    expect(button(page, "Train")).to_be_disabled()
    page.wait_for_load_state()
    count = cards.count()
    expect(page.locator(".tree a")).to_have_count(count)
    expect(cards.first.locator(".representatives img")).to_have_count(5)

    page.keyboard.press("a")
    expect(page.get_by_role("status")).to_contain_text(f"{count} of {count}")
    first = cards.first.locator(".verdict")
    suggested = first.inner_text()
    page.keyboard.press("j")
    page.keyboard.press("x")
    expect(first).to_contain_text("excluded")
    page.keyboard.press("u")
    expect(first).to_have_text(suggested)

    page.keyboard.press("s")
    expect(cards).to_have_count(count + 1)
    page.keyboard.press("m")
    expect(cards).to_have_count(count)
    for undone in (count + 1, count):
        page.keyboard.press("u")
        expect(cards).to_have_count(undone)
    expect(first).to_have_text(suggested)

    cards.filter(has=page.locator(".verdict", has_text="anger")).first.focus()
    page.keyboard.type("nGrimace\n")
    expect(page.locator(".verdict", has_text="Grimace")).to_have_count(1)
    page.reload()
    expect(page.locator(".verdict", has_text="Grimace")).to_have_count(1)
    page.keyboard.press("t")


def explore_the_map(page):
    canvas = page.locator("fe-map[data-ready] canvas")
    expect(canvas).to_be_visible()
    wait_for_jobs(page)
    shown = set(page.locator(".legend li span:first-of-type").all_inner_texts())
    assert shown - {"anger"} == {*BASIC_LABELS, "Grimace"} - {"anger"}

    box = canvas.bounding_box()
    cell = box["width"] / 30

    def corner():
        page.mouse.move(box["x"] + cell / 2, box["y"] + cell / 2)
        return [int(n) for n in re.findall(r" (\d+)", page.locator(".cell-place").inner_text())]

    row, column = corner()
    page.mouse.down()
    page.mouse.move(box["x"] + 20.5 * cell, box["y"] + cell / 2, steps=4)
    page.mouse.up()
    assert corner() == [row, (column - 20) % 30]
    expect(page.locator(".blend li").first).to_contain_text(
        page.locator(".cell-label").inner_text()
    )

    pictures = set()
    for view in ("Faces", "U-matrix", "Labels"):
        page.locator(".segmented").get_by_text(view).click()
        pictures.add(canvas.evaluate("canvas => canvas.toDataURL()"))
    assert len(pictures) == 3
    assert "Grimace" in "".join(
        ElementTree.fromstring(downloaded(page, link(page, "SVG"))).itertext()
    )
    assert downloaded(page, link(page, "PNG")).startswith(b"\x89PNG")


def test_the_demo_runs_the_true_pipeline(installation, page):
    installation.add_account("ada")
    installation.serve()
    log_in(page, installation, "ada")
    button(page, "Try the demo").click()
    link(page, "Label the categories").click()
    button(page, "Accept all suggestions").click()
    button(page, "Train").click()
    expect(page.locator(".legend li")).to_have_count(7)
    link(page, "See the analyses").click()
    expect(link(page, "Open")).to_have_count(2)
    wait_for_jobs(page)
    link(page, "Demo").click()
    link(page, "Results").click()
    expect(page.locator("#contrasts tr", has_text="unpleasant").first).to_contain_text("−0.")
    assert b"Valence" in downloaded(page, link(page.locator("#contrast"), "SVG"))
    page.locator("#trials tbody a").nth(1).click()
    page.wait_for_function("() => document.querySelector('video')?.currentTime > 4")
    expect(page.locator("#episodes")).to_contain_text("happiness")
    wait_for_jobs(page)
    assert {job["state"] for job in installation.json("jobs")} == {"done"}
