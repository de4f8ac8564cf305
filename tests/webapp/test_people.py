"""Studies, their members, and forms that two people have open."""

import re
from datetime import date

import pytest
from sqlalchemy import select

from tests.support.installation import PASSWORD
from tests.webapp.lab import open_lab
from webapp.accounts.service import add_account
from webapp.database import db
from webapp.studies.models import Member, Role
from webapp.studies.service import all_studies, own_study
from webapp.subjects.service import add_subject


@pytest.fixture
def lab(installation):
    with open_lab(installation) as lab:
        add_subject(own_study(add_account("ada", PASSWORD)), "p01")
        yield lab


def opened(client, url):
    """What the page's fields would send."""
    return dict(re.findall(r'<input [^>]*name="(\w+)" value="(.*?)"', client.get(url).text))


def test_a_stale_consent_form_merges_or_stops(ada, p01):
    url = f"/subjects/{p01.id}/details"
    stale = opened(ada, url)
    ada.post(url, **stale | {"consent_date": "2027-03-01", "consent_scope": "no pictures"})
    ada.post(url, **stale | {"group": "control"})
    saved = (date(2027, 3, 1), "no pictures", "control", None)
    assert (p01.consent_date, p01.consent_scope, p01.group, p01.keep_until) == saved
    assert "“no pictures”" in ada.post(url, **stale | {"consent_scope": "all"}).json["error"]
    assert "lies before" in ada.post(url, **stale | {"keep_until": "2026-01-01"}).json["error"]
    assert (p01.consent_date, p01.consent_scope, p01.group, p01.keep_until) == saved
    ada.post(url, **opened(ada, url) | {"consent_scope": ""})
    assert p01.consent_scope is None


def test_a_stale_form_undoes_no_new_name_or_role(ada, p01):
    member = Member(study=p01.study, account=add_account("rita", PASSWORD), role=Role.RATER)
    db.session.add(member)
    stale = opened(ada, f"/studies/{p01.study_id}/people")
    name, role = f"/studies/{p01.study_id}/name", f"/members/{member.id}/role"
    ada.post(name, **stale | {"name": "Spring"})
    assert "“Spring”" in ada.post(name, **stale | {"name": "Autumn"}).json["error"]
    ada.post(name, **stale)
    ada.post(role, **stale | {"role": Role.EDITOR.value})
    ada.post(role, **stale | {"role": Role.RATER.value})
    assert (p01.study.name, member.role) == ("Spring", Role.EDITOR)


def test_an_invitation_raises_a_role_and_never_lowers_it(lab, ada, p01):
    add_account("rita", PASSWORD)
    rita, roles = lab.client("rita"), []
    for role in (Role.RATER, Role.EDITOR, Role.RATER):
        ada.post(f"/studies/{p01.study_id}/invitations", role=role.value)
        (link,) = re.findall(r"/join/\w+", ada.get(f"/studies/{p01.study_id}/people").text)
        rita.post(link)
        roles += db.session.scalars(select(Member.role))
    assert roles == [Role.RATER, Role.EDITOR, Role.EDITOR]


def test_a_new_study_needs_a_name_of_its_own(lab, ada):
    assert "already" in ada.post("/studies", name="my STUDY").json["error"]
    add_account("olga", PASSWORD)
    assert lab.client("olga").post("/studies", name="My study").status_code == 303
    assert len(all_studies()) == 2


def test_logging_out_ends_that_session_and_no_other(lab, ada):
    phone, copy = lab.client("ada"), lab.client()
    copy.http.set_cookie("femap_session", ada.http.get_cookie("femap_session").value)
    assert copy.get("/studies").status_code == 200
    ada.post("/logout")
    assert copy.get("/studies").location == "/login"
    assert phone.get("/studies").status_code == 200
