"""Every page, empty and full, wide and narrow: nothing spills, and axe-core is content.

No worker runs, so a page that waits for a job holds still.
"""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from engine.video.encoder import write_mp4
from tests.engine.face.scenes import scene
from tests.support.installation import PASSWORD
from tests.support.steps import button, create_account, link, log_in
from tests.webapp.lab import open_lab
from webapp.accounts.service import add_account, setup_token
from webapp.database import db
from webapp.jobs.service import active_jobs, cancel
from webapp.labelling.service import current_tree
from webapp.studies.models import Member, Role
from webapp.studies.service import own_study
from webapp.subjects.service import add_subject

SUBJECT_TABS = ["", "/categories", "/femap", "/analyses", "/sides", "/live", "/evaluation"]
STUDY_TABS = ["", "/queue", "/agreement", "/gallery", "/results", "/offsets", "/disk", "/people"]
UNBROKEN = "a_name_of_some_forty_letters_in_one_word"
# Only the rules whose faults would count, since the others take as long.
VIOLATIONS = """() => {
    const lesser = axe._audit.rules.filter(({ impact }) => ["minor", "moderate"].includes(impact));
    const rules = Object.fromEntries(lesser.map(({ id }) => [id, { enabled: false }]));
    return axe.run({ resultTypes: ["violations"], rules }).then((report) => report.violations);
}"""
# Spaced out, so that the check is hard whichever fonts the machine has.
WIDTH_IN_A_WIDE_FONT = """() => {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(`* {
        font-family: "DejaVu Sans", Verdana, monospace !important;
        letter-spacing: 0.08em !important;
    }`);
    document.adoptedStyleSheets.push(sheet);
    const width = document.documentElement.scrollWidth;
    document.adoptedStyleSheets.pop();
    return width;
}"""


@pytest.fixture
def page(open_page):
    return open_page(bypass_csp=True)  # axe-core sets styles of its own


@pytest.fixture
def inspect(page):
    """Looks at the page as it is now, and fails the test at its end with all that was found."""
    faults = set()
    page.add_init_script(Axe().axe_script)

    def inspect():
        page.wait_for_load_state()
        expect(page.locator("fe-map:not([data-ready])")).to_have_count(0)
        page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
        for width in (360, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            where = f"{page.title()} at {width}"
            if page.evaluate("document.documentElement.scrollWidth") > width:
                faults.add(f"{where}: wider than the screen")
            if page.evaluate(WIDTH_IN_A_WIDE_FONT) > width:
                faults.add(f"{where}: wider than the screen in a wide font")
            for found in page.evaluate(VIOLATIONS):
                if found["impact"] in ("serious", "critical"):
                    faults.add(f"{where}: {found['id']}, {found['nodes'][0]['html'][:120]}")

    yield inspect
    assert not faults, "\n".join(sorted(faults))


def test_a_newcomers_pages(installation, page, inspect, tmp_path):
    with open_lab(installation):
        setup = f"/setup/{setup_token()}"
    installation.serve_pages()

    def inspect_with(text):
        expect(page.get_by_text(text).first).to_be_visible()
        inspect()

    for path, text in (("/", "No account yet"), (setup, "Create the first account")):
        page.goto(installation.url + path)
        inspect_with(text)
    create_account(page, page.url, "ada")
    inspect_with("Every face has expressions of its own")
    for name, text in (("Jobs", "No jobs yet"), ("Studies", "Start a study")):
        link(page, name).click()
        inspect_with(text)
    page.get_by_label("Study's name").fill(UNBROKEN)
    button(page, "Create the study").click()

    link(page, "Import").click()
    page.wait_for_load_state()
    (folder := tmp_path / "videos").mkdir()
    (folder / "here.mp4").write_text("Only its name is read.")
    (folder / "manifest.csv").write_text(f"subject,file\np01,here.mp4\np01,{UNBROKEN}.mp4")
    page.locator("input[type=file]").set_input_files(folder)
    inspect_with("1 row will be left out")

    link(page, "Subjects").click()
    link(page, "New subject").click()
    page.get_by_label("Subject's code").fill("p01")
    inspect_with("rather than the person's name")
    button(page, "Create the subject").click()
    page.wait_for_load_state()
    page.locator("input[type=file]").set_input_files(folder / "here.mp4")
    inspect_with("Upload 1 file")
    button(page, "Upload 1 file").click()
    inspect_with("not a video")

    link(page, "Consent").click()
    page.get_by_label("Type the code to confirm").fill("p02")
    button(page, "Erase for good").click()
    expect(page.locator(".notice-danger")).to_be_visible()
    inspect()
    page.keyboard.press("Escape")
    expect(page.locator(".notice")).to_have_count(0)

    link(page, UNBROKEN).click()
    link(page, "People").click()
    button(page, "Invite a rater").click()
    invitation = page.get_by_label("Link for a new rater").input_value()
    button(page, "Log out").click()
    page.wait_for_url("**/login")
    page.get_by_label("Name").fill("ada")
    page.get_by_label("Password").fill("a wrong password")
    button(page, "Log in").click()
    expect(page.locator(".invalid-feedback")).to_be_visible()
    inspect()
    page.goto(invitation)
    inspect_with("You are invited")
    create_account(page, invitation, "rita")
    inspect_with("Nothing to label yet")
    assert page.goto(invitation).status == 404
    inspect_with("This invitation has been used")


def fill(lab, visit_video, faceless_video, folder):
    """Make a full, an empty and a waiting subject, and return the addresses of their pages."""
    ada, full = lab.client("ada"), lab.subject()
    empty_study = own_study(None, "Nothing yet")
    empty, waiting = add_subject(full.study, UNBROKEN), add_subject(full.study, "p02")
    rita = add_account("rita", PASSWORD)
    db.session.add(Member(study=full.study, account=rita, role=Role.RATER))
    category = current_tree(full).categories[0]
    lab.client("rita").post(f"/categories/{category.id}/rating", label=UNBROKEN)
    ada.post(f"/studies/{full.study_id}/invitations", role=Role.RATER.value)
    ada.post(f"/subjects/{full.id}/details", group=UNBROKEN, keep_until="2020-01-31")
    ada.upload(full, "wall.mp4", faceless_video.read_bytes(), expression="fear")
    video = visit_video.read_bytes()
    visit = ada.upload(full, f"{UNBROKEN}.mp4", video, purpose="analysis", visit=UNBROKEN).json
    ada.get(visit["page"])
    both = [scene((1, 160, 1), (2, 460, 1))] * 3
    write_mp4(pair := folder / "pair.mp4", enumerate(both), (640, 300), 10, 20)
    ada.upload(full, "pair.mp4", pair.read_bytes(), purpose="analysis")
    lab.work()
    for kind in ("marker", "reference"):
        ada.post(f"{visit['page']}/{kind}", name="happiness", start="1.3", end="2.4")
    ada.post(f"/subjects/{full.id}/evaluation")
    lab.work()
    ada.upload(waiting, "cancelled.mp4", faceless_video.read_bytes())
    cancel(*active_jobs(waiting.id, "read"))
    unread = ada.upload(waiting, "unread.mp4", video).json
    return [
        *(f"/subjects/{full.id}{tab}" for tab in [*SUBJECT_TABS, "/record", "/blind", "/details"]),
        f"/subjects/{full.id}/takes",
        *(f"/subjects/{empty.id}{tab}" for tab in SUBJECT_TABS),
        *(f"/subjects/{waiting.id}{tab}" for tab in SUBJECT_TABS[:3]),
        *(f"/studies/{study.id}{tab}" for study in (full.study, empty_study) for tab in STUDY_TABS),
        f"/studies/{full.study_id}/results?view=recordings",
        f"/studies/{full.study_id}/results/pairs",
        *(visit["page"], unread["page"], "/studies", "/jobs"),
    ]


def test_a_studys_pages(trained, page, inspect, visit_video, faceless_video):
    with open_lab(trained) as lab:
        paths = fill(lab, visit_video, faceless_video, trained.folder)
    trained.serve_pages()
    log_in(page, trained, "ada")
    for path in paths:
        assert page.goto(trained.url + path).status == 200, path
        inspect()
