"""Every page, empty and full, wide and narrow: nothing spills, and axe-core is content."""

from axe_playwright_python.sync_playwright import Axe

from tests.browser.steps import log_in
from tests.installation import PASSWORD
from tests.webapp.lab import open_lab
from webapp.accounts.service import add_account
from webapp.database import db
from webapp.labelling.service import current_tree
from webapp.studies.models import Member, Role
from webapp.studies.service import own_study
from webapp.subjects.service import add_subject

SUBJECT_TABS = (
    "",
    "/record",
    "/categories",
    "/blind",
    "/femap",
    "/analyses",
    "/live",
    "/evaluation",
    "/details",
)
STUDY_TABS = (
    "",
    "/import",
    "/queue",
    "/agreement",
    "/gallery",
    "/results",
    "/people",
    "/subjects/new",
)


def fill(lab, visit_video, faceless_video):
    """Give the full subject something of everything, and return the addresses of all pages."""
    ada, full = lab.client("ada"), lab.subject()
    empty_study = own_study(None, "Nothing yet")
    empty = add_subject(full.study, "a-subject-with-a-rather-long-code-and-no-recordings-at-all")
    db.session.add(Member(study=full.study, account=add_account("rita", PASSWORD), role=Role.RATER))
    lab.client("rita").post(
        f"/categories/{current_tree(full).categories[0].id}/rating", label="pain"
    )
    ada.post(f"/studies/{full.study_id}/invitations", role=Role.RATER.value)
    ada.post(f"/subjects/{full.id}/details", group="control", keep_until="2020-01-31")
    ada.upload(full, "wall.mp4", faceless_video.read_bytes(), expression="fear")
    visit = ada.upload(
        full, "visit.mp4", visit_video.read_bytes(), purpose="analysis", visit="2"
    ).json
    ada.get(visit["page"])
    lab.work()
    for kind in ("marker", "reference"):
        ada.post(f"{visit['page']}/{kind}", name="happiness", start="1.3", end="2.4")
    ada.post(f"/subjects/{full.id}/evaluation")
    lab.work()
    return [
        *(f"/subjects/{subject.id}{tab}" for subject in (full, empty) for tab in SUBJECT_TABS),
        *(f"/studies/{study.id}{tab}" for study in (full.study, empty_study) for tab in STUDY_TABS),
        *(visit["page"], "/studies", "/jobs", "/nowhere", "/login"),
    ]


def test_every_page(trained, open_page, visit_video, faceless_video):
    with open_lab(trained) as lab:
        paths = fill(lab, visit_video, faceless_video)
    trained.serve()
    page = open_page(bypass_csp=True)  # axe-core sets styles of its own
    log_in(page, trained, "ada")
    page.wait_for_load_state()
    faults = set()
    for path in paths:
        assert page.goto(trained.url + path).status == (404 if path == "/nowhere" else 200)
        page.evaluate(
            "for (const details of document.querySelectorAll('details')) details.open = true"
        )
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            where = f"{page.title()} at {width}"
            if page.evaluate("document.documentElement.scrollWidth") > width:
                faults.add(f"{where}: wider than the screen")
            for found in Axe().run(page).response["violations"]:
                if found["impact"] in ("serious", "critical"):
                    faults.add(f"{where}: {found['id']}, {found['nodes'][0]['html'][:120]}")
    assert not faults, "\n".join(sorted(faults))
