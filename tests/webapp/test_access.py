"""Every route, as a stranger, as a member of another study, and as a rater."""

import io
import re

import pytest
from flask import url_for
from sqlalchemy import select

from tests.support.installation import PASSWORD
from tests.webapp.lab import JSON
from webapp.accounts.service import add_account
from webapp.analyses.models import Span, StoredAnalysis
from webapp.database import db
from webapp.jobs.models import Job
from webapp.labelling.models import Category, Tree
from webapp.markers.models import Marker, MarkerTable
from webapp.recordings.models import Recording, Segment, Upload
from webapp.studies.models import Invitation, Member, OwnLabel, Role, Study
from webapp.subjects.models import Subject
from webapp.training.models import StoredModel

PUBLIC = {"static", "bootstrap.static", "accounts.login", "accounts.setup", "studies.join"}
FOR_RATERS = {
    "overview.study",
    "raters.queue",
    "raters.blind",
    "raters.next_subject",
    "raters.rate",
    "labelling.representative",
    "labelling.example",
    "labelling.loop",
}
FOR_THE_OWNER = {
    *(f"maintenance.{name}" for name in ("erase_subject", "erase_study", "free_disk")),
    *(
        f"studies.{name}"
        for name in ("rename", "members", "invite", "withdraw", "change_role", "remove_member")
    ),
}
ROWS = (
    Study,
    Member,
    OwnLabel,
    Invitation,
    Subject,
    Recording,
    Segment,
    Upload,
    Tree,
    Category,
    StoredModel,
    StoredAnalysis,
    Span,
    MarkerTable,
    Marker,
    Job,
)
OTHERS = {
    "tick": 0,
    "number": 0,
    "extension": "svg",
    "kind": "contrast",
    "derived": "summary",
    "table": "frames",
    "action": "train",
    "choice": "use",
}


@pytest.fixture
def routes(lab, ada, p01, visit_video):
    """(endpoint, method, address, whether it names one of the study's rows) for every route."""
    for name, role in (("rita", Role.RATER), ("eddy", Role.EDITOR)):
        db.session.add(Member(study=p01.study, account=add_account(name, PASSWORD), role=role))
    add_account("olga", PASSWORD)
    lab.client("olga").post("/studies", name="Another study")
    visit = ada.upload(p01, "visit.mp4", visit_video.read_bytes(), purpose="analysis").json["id"]
    lab.work()
    ada.post(f"/recordings/{visit}/marker", name="film", start="1", end="2")
    table = (io.BytesIO(b"name,start,end\nfilm,1,2"), "markers.csv")
    ada.post(f"/studies/{p01.study_id}/markers", table=table)
    ada.post(f"/recordings/{visit}/reference", name="pain", start="1", end="2")
    ada.post(f"/subjects/{p01.id}/uploads", name="half.mp4", size=9, stamp="1")
    ada.post(f"/studies/{p01.study_id}/invitations", role=Role.RATER.value)

    first = {f"{row.__tablename__}_id": select(row.id).order_by(row.created_at) for row in ROWS}
    values = {name: db.session.scalars(query).first() for name, query in first.items()} | OTHERS
    found = []
    with lab.app.test_request_context():
        for rule in lab.app.url_map.iter_rules():
            if rule.endpoint not in PUBLIC:
                url = url_for(rule.endpoint, **{name: values[name] for name in rule.arguments})
                methods = rule.methods - {"HEAD", "OPTIONS"}
                found += [(rule.endpoint, method, url, bool(rule.arguments)) for method in methods]
    assert len(found) > 70
    assert {endpoint for endpoint, *_ in found} >= FOR_THE_OWNER | FOR_RATERS
    return found


def test_nobody_gets_more_than_their_role(lab, p01, routes):
    stranger, other, rater, editor = (lab.client(name) for name in (None, "olga", "rita", "eddy"))
    for endpoint, method, url, names_a_row in routes:
        assert stranger.request(method, url).location == "/login", url
        if not names_a_row:
            for client in (other, rater) if method == "GET" else ():
                assert "neutral.mp4" not in client.get(url, follow_redirects=True).text, url
            if method == "GET":
                assert p01.study_id not in other.get(url, follow_redirects=True).text, url
            continue
        assert other.request(method, url, headers=JSON).status_code == 404, url
        refused = rater.request(method, url, headers=JSON).status_code == 403
        assert refused == (endpoint not in FOR_RATERS), url
        if method == "GET" or endpoint in FOR_THE_OWNER:
            status = editor.request(method, url, headers=JSON).status_code
            assert status == 403 if endpoint in FOR_THE_OWNER else status in (200, 302, 404), url


def test_an_invitation_works_once(lab, ada, p01):
    ada.post(f"/studies/{p01.study_id}/invitations", role=Role.RATER.value)
    link = re.search(r"/join/\w+", ada.get(f"/studies/{p01.study_id}/people").text)[0]
    guest = lab.client()
    assert (
        "already an account"
        in guest.post(link, name="Ada", password=PASSWORD, repeat=PASSWORD).text
    )
    guest.post(link, name="rita", password=PASSWORD, repeat=PASSWORD)
    assert guest.get(f"/subjects/{p01.id}/blind").status_code == 200
    assert lab.client().get(link).status_code == 404

    ada.post(f"/members/{db.session.scalar(select(Member.id))}/remove")
    assert guest.get(f"/subjects/{p01.id}/blind").status_code == 404
