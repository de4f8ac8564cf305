"""What an import refuses, asks about and foresees."""

import html
import io
import json
from datetime import date

from tests.support.installation import PASSWORD
from webapp.accounts.service import add_account
from webapp.database import db
from webapp.imports.plan import sample_of
from webapp.maintenance.erasure import erase, erase_study
from webapp.recordings.service import recordings_of
from webapp.studies.models import Member, Role
from webapp.studies.service import own_study
from webapp.subjects.service import add_subject


def test_a_refused_row_leaves_no_subject_study_or_detail(installation, visit_video):
    rows = [
        "subject,file,study,group,consent_date,keep_until",
        "p02,manifest.csv,Autumn,,,",
        f"p03,{visit_video},Spring,,2027-03-01,",
        "p03,manifest.csv,Spring,treated,,",
        f"p03,{visit_video},Spring,,,2026-01-01",
    ]
    (installation.folder / "manifest.csv").write_text("\n".join(rows))
    errors = installation.run("import", "manifest.csv", "--queue", ok=False).stderr.splitlines()
    for error, cause in zip(errors, ("not a video", "not a video", "lies before"), strict=True):
        assert cause in error
    assert installation.sql('SELECT code, "group", keep_until FROM subject') == [
        ("p03", None, None)
    ]
    assert installation.sql("SELECT name FROM study") == [("Spring",)]
    assert len(list((installation.data / "subjects").iterdir())) == 1


def preview(client, study, rows, files):
    listings = {
        "manifest": "\n".join(["subject,file,expression,visit,keep_until", *rows]),
        "sizes": json.dumps({name: path.stat().st_size for name, path in files.items()}),
        "samples": json.dumps({n: sample_of(p, p.stat().st_size) for n, p in files.items()}),
    }
    parts = {name: (io.BytesIO(text.encode()), name) for name, text in listings.items()}
    answer = client.post(f"/studies/{study.id}/import/preview", manifest_path="m.csv", **parts).json
    return [row["row"] for row in answer["rows"]], html.unescape(answer["html"])


def test_the_preview_shows_contradictions_and_what_is_there(
    ada, p01, calibration_videos, visit_video
):
    (stored, expression, _), p01.consent_date = calibration_videos[1], date(2027, 3, 1)
    files = {"renamed.mp4": stored, "new.mp4": visit_video, "copy.mp4": visit_video}
    rows = [
        f"p01,renamed.mp4,{expression}",
        "p01,renamed.mp4,pain",
        "p01,new.mp4,fear,1",
        "p01,copy.mp4,anger,1",
        "p01,new.mp4,fear,2",
        "p01,new.mp4,fear,1,2026-01-01",
        "p02,copy.mp4",
    ]
    planned, text = preview(ada, p01.study, rows, files)
    assert planned == [2, 4, 8]
    for expected in (
        "1 of the files is here already",
        f"Row 3, renamed.mp4: The same file is already stored as “{stored.name}”, showing",
        "Row 5, copy.mp4: An earlier row has the same file, showing fear",
        "Row 6, new.mp4: An earlier row has the same file, for visit “1”",
        "Row 7, new.mp4: The keep-until date lies before",
        "same video as p01",
    ):
        assert expected in text


def test_only_subjects_that_one_may_see_are_named_as_having_the_same_video(
    lab, ada, p01, calibration_videos
):
    path, olga = calibration_videos[1][0], add_account("olga", PASSWORD)
    db.session.add(Member(study=p01.study, account=olga, role=Role.RATER))
    hers, p02 = add_subject(own_study(olga), "o1"), add_subject(p01.study, "p02")
    client = lab.client("olga")
    assert "p01" not in preview(client, hers.study, ["o1,a.mp4"], {"a.mp4": path})[1]
    assert client.upload(hers, "a.mp4", path.read_bytes(), ask_if_shared="yes").json["new"]

    asked = ada.upload(p02, "a.mp4", path.read_bytes(), ask_if_shared="yes").json
    assert asked == {"question": "The same video is already stored for p01. Does it show p02 too?"}
    assert recordings_of(p02) == list(p02.folder.iterdir()) == []


def test_a_subject_that_holds_anything_cannot_be_taken_back(lab, ada, p01):
    consented = add_subject(p01.study, "p02")
    consented.consent_scope = "analysis"
    for subject in (p01, consented):
        ada.post(f"/subjects/{subject.id}/import/undo")
        assert ada.get(f"/subjects/{subject.id}").status_code == 200


def test_an_erased_code_is_named_only_to_those_in_its_study(lab, ada, p01, visit_video):
    olga, study = add_account("olga", PASSWORD), p01.study
    hers, other = own_study(olga), own_study(None, "Other")
    erase(p01)
    client = lab.client("olga")

    def is_named(client, study):
        return "erased" in preview(client, study, ["p01,a.mp4"], {"a.mp4": visit_video})[1]

    assert is_named(ada, study)
    assert not is_named(client, hers)
    done = client.post(f"/studies/{hers.id}/import/subject", code="p01").json["done"]
    client.post(done, include_erased="yes")
    erase_study(study)
    assert is_named(ada, other)
