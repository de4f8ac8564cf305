"""Marker tables, from import to the export's `markers.csv`."""

import io
import zipfile

import pandas as pd
import pytest
from sqlalchemy import select

from engine.drawing import write_video
from tests.conftest import on_both
from tests.support.installation import PASSWORD
from webapp.accounts.service import add_account
from webapp.database import db, migrate
from webapp.imports.storing import add_recording
from webapp.markers.models import Marker, MarkerTable
from webapp.markers.reports import tables_of
from webapp.recordings.service import recordings_of
from webapp.studies.models import Member, Role
from webapp.subjects.service import add_subject

REVISION = "0004"  # of the migration that brought marker tables
HEADER = "name,start,end,recording,subject,group,visit\n"


@pytest.fixture(scope="session")
def short_video(tmp_path_factory):
    path = tmp_path_factory.mktemp("short") / "short.mp4"
    write_video(path, [("neutral", 1), ("happiness", 1)], seed=5)
    return path


@pytest.fixture
def add(lab, p01):
    def add(path, name, subject=p01):
        recording, _ = add_recording(subject, path, name, None)
        lab.work()
        return recording

    return add


def send(client, url, rows, name="markers.csv", **fields):
    return client.post(url, table=(io.BytesIO((HEADER + rows).encode()), name), **fields)


def exported(client, study, name):
    archive = zipfile.ZipFile(io.BytesIO(client.get(f"/studies/{study.id}/export.zip").data))
    return pd.read_csv(archive.open(name)) if name.endswith("csv") else archive.read(name).decode()


def placed(client, study):
    rows = exported(client, study, "markers.csv")[["recording", "name", "start_s", "end_s"]]
    return list(rows.itertuples(index=False, name=None))


def results(client, study):
    return client.get(f"/studies/{study.id}/results").text


def test_a_table_follows_later_recordings_visits_and_groups(ada, p01, add, short_video):
    study = p01.study
    rows = "all,0,1\nlater,0,1,,,,2\ngrouped,0,1,,,treated\nfilm,0,8000\n"
    send(ada, f"/studies/{study.id}/markers", rows)
    assert "0 markers on 0 recordings" in results(ada, study)

    def compared():
        page = results(ada, study)
        return [n for n in ("all", "later", "grouped", "film") if f'"row">{n}</th>' in page]

    recording = add(short_video, "short.mp4")
    assert compared() == ["all"]
    assert "Row 5: skipped for ending beyond twice" in results(ada, study)
    ada.post(f"/recordings/{recording.id}/visit", visit="2")
    assert compared() == ["all", "later"]
    ada.post(f"/subjects/{p01.id}/details", group="Treated")
    assert compared() == ["all", "later", "grouped"]


def test_rows_that_do_not_fit(ada, p01, add, visit_video, short_video):
    study, url = p01.study, f"/studies/{p01.study_id}/markers"
    add(visit_video, "visit.mp4"), add(short_video, "short.mp4")
    for row, cause in [("film,0,8000", "milliseconds"), ("film,x,3", "is not a time")]:
        error = send(ada, url, f"good,0,1\n{row}").json["error"]
        assert error.startswith("Row 3: ") and cause in error
    assert "Nothing has been stored" in send(ada, f"/studies/{study.id}/results", "a,0,1").text
    assert placed(ada, study) == []

    send(ada, url, "early,0,1\nlong,1,5\nlate,4,5\n")
    assert placed(ada, study) == [
        ("visit.mp4", "early", 0, 1),
        ("visit.mp4", "long", 1, 5),
        ("visit.mp4", "late", 4, 5),
        ("short.mp4", "early", 0, 1),
        ("short.mp4", "long", 1, 2),
    ]
    ada.get("/jobs")  # the notices outlast the first message
    for text in (results(ada, study), exported(ada, study, "notices.txt")):
        assert "Row 3: cut short" in text and "Row 4: skipped for starting past" in text
        assert "on short.mp4 of p01" in text


def test_files_of_one_name_are_told_apart(trained, ada, p01, visit_video, short_video):
    for day, video in (("day1", visit_video), ("day2", short_video)):
        (trained.folder / day).mkdir()
        (trained.folder / day / "video.mp4").write_bytes(video.read_bytes())
    rows = "one,0,1,day1/video.mp4\ntwo,0,1,day2\\video.mp4\nboth,1,2,video\n"
    send(ada, f"/studies/{p01.study_id}/markers", rows)

    def analyze(*files):
        frames = trained.run("analyze", "p01", *files, "--csv", "-").stdout
        return list(pd.read_csv(io.StringIO(frames)).recording.unique())

    assert analyze("day1/video.mp4") == ["video.mp4"]
    assert [row[:2] for row in placed(ada, p01.study)] == [
        ("video.mp4", "one"),
        ("video.mp4", "both"),
    ]
    names = ["day1/video.mp4", "day2/video.mp4"]
    assert analyze(*names) == names
    assert [row[:2] for row in placed(ada, p01.study)] == [
        (names[0], "one"),
        (names[0], "both"),
        (names[1], "two"),
        (names[1], "both"),
    ]
    for table in ("frames", "episodes", "summary"):
        assert list(exported(ada, p01.study, f"{table}.csv").recording.unique()) == names
    assert ">day2/video.mp4</a>" in ada.get(f"/subjects/{p01.id}/analyses").text


@on_both
def test_the_browser_replaces_only_what_it_is_told_to(lab, ada, p01, add, short_video):
    study, url = p01.study, f"/studies/{p01.study_id}/markers"
    db.session.add(Member(study=study, account=add_account("eddy", PASSWORD), role=Role.EDITOR))
    recording, eddy = add(short_video, "a.mp4"), lab.client("eddy")
    send(ada, url, "film,0,1\nunseen,1,2")
    first = tables_of(study)[0].id
    unseen = db.session.scalar(select(Marker.id).filter_by(name="unseen"))
    ada.post(f"/recordings/{recording.id}/markers/{unseen}", omitted="yes")
    assert "already, so nothing was imported" in send(eddy, url, "other,0,1").json["error"]
    send(eddy, url, "other,0,1", replaces="/add")
    send(eddy, url, "film,0.5,1\nunseen,1,2", "fixed.csv", replaces=first)
    assert "just been replaced" in send(ada, url, "film,0,2", replaces=first).json["error"]
    assert placed(ada, study) == [("a.mp4", "other", 0, 1), ("a.mp4", "film", 0.5, 1)]
    assert [table.name for table in tables_of(study)] == ["markers.csv (2)", "fixed.csv"]

    unseen = db.session.scalar(select(Marker.id).filter_by(name="unseen"))
    ada.post(f"/recordings/{recording.id}/markers/{unseen}")
    ada.post(f"/marker-tables/{tables_of(study)[0].id}/remove")
    assert placed(ada, study) == [("a.mp4", "film", 0.5, 1), ("a.mp4", "unseen", 1, 2)]


@pytest.mark.parametrize("kind", ["marker", "reference"])
def test_a_recordings_own_table_is_replaced_only_when_asked(ada, p01, add, short_video, kind):
    url = f"/recordings/{add(short_video, 'a.mp4').id}/{kind}/import"
    send(ada, url, "fear,0,1")
    assert "already, so nothing was imported" in send(ada, url, "anger,1,2").json["error"]
    assert "milliseconds" in send(ada, url, "anger,1,2000", replaces="/add").json["error"]
    send(ada, url, "anger,1,2.5", replaces="/add")
    assert "Row 2: " in ada.get("/jobs").text  # was cut short
    first = tables_of(p01.study)[0].id if kind == "marker" else "markers.csv"
    send(ada, url, "fear,0.5,1", "fixed.csv", replaces=first)
    assert placed(ada, p01.study) == [("a.mp4", "fear", 0.5, 1), ("a.mp4", "anger", 1, 2)]


def test_the_command_says_what_went(trained, ada, p01, add, short_video, visit_video):
    add(short_video, "a.mp4"), add(visit_video, "b.mp4")

    def markers(name, rows, *options):
        (trained.folder / name).write_text(HEADER + rows)
        return trained.run("markers", "My study", name, *options)

    markers("m.csv", "film,0,1,a.mp4")
    assert "replaces" not in markers("m.csv", "song,0,1,b.mp4").stdout
    said = markers("m.csv", "song,0,2,b.mp4").stdout
    assert "replaces “m.csv (2)” (song), which had 1 marker on 1 recording" in said
    assert "“m.csv” puts markers of the same names" in markers("n.csv", "film,0,2,a.mp4").stderr
    markers("o.csv", "film,1,2,a.mp4", "--replace", "n.csv")
    assert (
        "Removed “m.csv” (film)" in trained.run("markers", "My study", "--remove", "m.csv").stdout
    )
    assert "“o.csv”" in trained.run("markers", "My study", "--remove", "m.csv", ok=False).stderr
    assert placed(ada, p01.study) == [("a.mp4", "film", 1, 2), ("b.mp4", "song", 0, 2)]


@on_both
def test_erasure_takes_a_subjects_rows_and_spares_the_rest(trained, ada, p01, add, short_video):
    url = f"/studies/{p01.study_id}/markers"
    rows = "own,0,1,,Zoe7\nfile,0,1,zoe-at-home\nunsent,0,1,zoe7/2.mp4\nshared,0,1,a.mp4\nall,0,1"
    send(ada, url, rows, "with Zoe7.csv")
    send(ada, url, "own,1,2,,zoe7", "hers.csv")
    add(short_video, "a.mp4"), add(short_video, "zoe-at-home.mp4", add_subject(p01.study, "zoe7"))
    db.session.commit()
    trained.run("erase", "zoe7", "--yes")
    db.session.expire_all()
    assert set(db.session.scalars(select(Marker.name))) == {"shared", "all"}
    assert db.session.scalars(select(MarkerTable.name)).all() == ["with (erased).csv"]
    stored = b"".join(path.read_bytes() for path in trained.data.glob("*.sqlite*")).lower()
    assert b"zoe7" not in stored and b"zoe-at-home" not in stored


@on_both
def test_markers_that_the_first_release_stored_stay_put(trained, ada, p01, add, short_video):
    study, recording = p01.study, recordings_of(p01)[0]
    db.session.commit()
    for table in ("omission", "marker", "marker_table"):
        trained.sql(f"DROP TABLE {table}")
    for number, (kind, name, source) in enumerate(
        [("marker", "film", "m.csv"), ("marker", "own", None), ("reference", "fear", "m.csv")]
    ):
        trained.sql(
            'INSERT INTO span (id, recording_id, kind, name, start, "end", imported_from, '
            "created_at) VALUES (:id, :recording, :kind, :name, 0, 10, :source, '2026-01-01')",
            id=f"{number:020}",
            recording=recording.id,
            kind=kind,
            name=name,
            source=source,
        )
    head = trained.sql("SELECT version_num FROM alembic_version")[0][0]
    trained.sql("UPDATE alembic_version SET version_num = :v", v=f"{int(REVISION) - 1:04}")
    migrate(REVISION)
    trained.sql("UPDATE alembic_version SET version_num = :v", v=head)

    add(short_video, "later.mp4")
    before = [(recording.name, name, 0, 1) for name in ("fear", "film", "own")]
    assert placed(ada, study) == before
    assert "1 marker on 1 recording" in results(ada, study)
    (table,) = tables_of(study)
    send(ada, f"/studies/{study.id}/markers", "film,1,2", replaces=table.id)
    assert placed(ada, study) == [before[0], before[2], ("later.mp4", "film", 1, 2)]
