"""The page of left and right is accessible, and prints on one sheet."""

import re

import pandas as pd
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.test_accessibility import VIOLATIONS
from tests.support.exercises import write_exercises
from tests.support.steps import button, link, log_in

VISITS = 12


def test_twelve_visits_fit_a_sheet_and_a_phone(trained, open_page):
    events = write_exercises(video := trained.folder / "video.mp4", left=0.4)
    events.to_csv(trained.folder / "markers.csv", index=False)
    visits = pd.DataFrame({"visit": [f"week {n}" for n in range(1, VISITS + 1)]})
    for number, visit in enumerate(visits.visit):  # files of the same bytes would be one
        (trained.folder / f"{visit}.mp4").write_bytes(video.read_bytes() + bytes(8 * number))
    visits = visits.assign(study="Palsy", subject="s1", purpose="analysis")
    visits.assign(file=visits.visit + ".mp4").to_csv(trained.folder / "m.csv", index=False)
    trained.run("import", "m.csv")
    trained.run("markers", "Palsy", "markers.csv")
    ((subject_id,),) = trained.sql("SELECT id FROM subject WHERE code = 's1'")
    trained.serve()
    page = open_page(bypass_csp=True)  # axe-core sets styles of its own
    page.add_init_script(Axe().axe_script)
    log_in(page, trained, "ada")
    page.goto(page.evaluate("location.origin") + f"/subjects/{subject_id}/analyses")
    link(page, "Left and right").click()
    expect(page.locator(".sides-ratios tbody th")).to_have_text(visits.visit.tolist())
    page.wait_for_load_state()
    assert page.locator(".sides-figure").evaluate("image => image.naturalWidth")

    page.evaluate("() => { window.print = () => { document.title = 'printed'; }; }")
    button(page, "Print").click()
    expect(page).to_have_title("printed")
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper))) == 1

    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate(VIOLATIONS) == []
