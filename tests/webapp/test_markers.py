"""Marker tables, from import to the export's `markers.csv`."""

import io
import zipfile

import pandas as pd
import pytest
from sqlalchemy import select

from femap.drawing import write_video
from femap.events import read_events, trial_events
from tests.conftest import on_both
from tests.support.installation import PASSWORD
from webapp.accounts.service import add_account
from webapp.database import db, migrate
from webapp.exports.contents import export_of
from webapp.imports.storing import add_recording
from webapp.markers.models import Marker, MarkerTable
from webapp.markers.placement import StudyMarkers, placed_by_hand, tables_of
from webapp.recordings.service import recordings_of
from webapp.studies.models import Member, Role
from webapp.subjects.service import add_subject

TABLES_CAME, SECONDS_CAME, CLOCKS_CAME = "0004", "0012", "0017"  # with these migrations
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


def send_text(client, study, texts, then="", **fields):
    files = [(io.BytesIO(text.encode()), name) for name, text in texts.items()]
    return client.post(f"/studies/{study.id}/markers{then}", table=files, **fields)


def bids(*rows):
    return "\n".join(("onset duration trial_type strength", *rows)).replace(" ", "\t")


def events_of(recordings):
    db.session.expire_all()
    markers = StudyMarkers(recordings[0].study)
    return {
        r.id: trial_events([*markers.on(r.id, with_further=True), *placed_by_hand(r)])
        for r in recordings
    }


def names_on(*recordings):
    events = events_of(recordings)
    return [events[recording.id].stimulus.tolist() for recording in recordings]


def exported(client, study, name):
    archive = zipfile.ZipFile(io.BytesIO(client.get(f"/studies/{study.id}/export.zip").data))
    return pd.read_csv(archive.open(name)) if name.endswith("csv") else archive.read(name).decode()


def placed(study):
    """The rows of the export's `markers.csv`, without waiting for its figures."""
    db.session.commit()
    with export_of(study.id, with_faces=False) as export:
        table = io.BytesIO(b"".join(dict(export.files)["markers.csv"]))
    rows = pd.read_csv(table)[["recording", "name", "start_s", "end_s"]]
    return list(rows.itertuples(index=False, name=None))


def results(client, study):
    return client.get(f"/studies/{study.id}/results?view=time").text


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
    assert "2 markers on 2 recordings" in send(ada, f"{url}/preview", "a,0,1").json["html"]
    assert placed(study) == []

    send(ada, url, "early,0,1\nlong,1,5\nlate,4,5\n")
    assert placed(study) == [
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
    assert [row[:2] for row in placed(p01.study)] == [
        ("video.mp4", "one"),
        ("video.mp4", "both"),
    ]
    names = ["day1/video.mp4", "day2/video.mp4"]
    assert analyze(*names) == names
    assert [row[:2] for row in placed(p01.study)] == [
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
    assert placed(study) == [("a.mp4", "other", 0, 1), ("a.mp4", "film", 0.5, 1)]
    assert [table.name for table in tables_of(study)] == ["markers.csv (2)", "fixed.csv"]

    unseen = db.session.scalar(select(Marker.id).filter_by(name="unseen"))
    ada.post(f"/recordings/{recording.id}/markers/{unseen}")
    ada.post(f"/marker-tables/{tables_of(study)[0].id}/remove")
    assert placed(study) == [("a.mp4", "film", 0.5, 1), ("a.mp4", "unseen", 1, 2)]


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
    assert placed(p01.study) == [("a.mp4", "fear", 0.5, 1), ("a.mp4", "anger", 1, 2)]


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
    assert placed(p01.study) == [("a.mp4", "film", 1, 2), ("b.mp4", "song", 0, 2)]


@on_both
def test_erasure_takes_a_subjects_rows_and_spares_the_rest(trained, ada, p01, add, short_video):
    url = f"/studies/{p01.study_id}/markers"
    rows = "own,0,1,,Zoe7\nfile,0,1,zoe-at-home\nunsent,0,1,zoe7/2.mp4\nshared,0,1,a.mp4\nall,0,1"
    send(ada, url, rows, "with Zoe7.csv")
    send(ada, url, "own,1,2,,zoe7", "hers.csv")
    pairs = "onset\tduration\ttrial_type\tpartner_name\n1\t1\tall\twith Zoe7"
    send_text(ada, p01.study, {"pairs.tsv": pairs})
    own = add(short_video, "a.mp4")
    add(short_video, "zoe-at-home.mp4", add_subject(p01.study, "zoe7"))
    db.session.commit()
    trained.run("erase", "zoe7", "--yes")
    db.session.expire_all()
    assert set(db.session.scalars(select(Marker.name))) == {"shared", "all"}
    assert set(db.session.scalars(select(MarkerTable.name))) == {"with (erased).csv", "pairs.tsv"}
    stored = b"".join(path.read_bytes() for path in trained.data.glob("*.sqlite*")).lower()
    assert b"zoe7" not in stored and b"zoe-at-home" not in stored

    assert "Every row is about" in send(ada, url, "own,1,2,,zoe7", "hers.csv").json["error"]
    send(ada, url, rows.replace("file,0,1,zoe-at-home\n", ""), "again Zoe7.csv")
    assert "Rows 2, 3: left out for naming a subject who was erased" in ada.get("/jobs").text
    send_text(ada, p01.study, {"pairs.tsv": pairs}, replaces="/add")
    assert events_of([own])[own.id].partner_name.dropna().tolist() == ["with (erased)"]
    stored = b"".join(path.read_bytes() for path in trained.data.glob("*.sqlite*")).lower()
    assert b"zoe7" not in stored


@on_both
def test_markers_that_the_first_release_stored_stay_put(trained, ada, p01, add, short_video):
    study, recording = p01.study, recordings_of(p01)[0]
    db.session.commit()
    for table in ("clock_offset", "omission", "marker", "marker_table"):
        trained.sql(f"DROP TABLE {table}")
    for number, (kind, name, source) in enumerate(
        [
            ("marker", "film", "m.csv"),
            ("marker", "off", "m.csv"),
            ("marker", "own", None),
            ("reference", "fear", "m.csv"),
        ]
    ):
        trained.sql(
            'INSERT INTO span (id, recording_id, kind, name, start, "end", imported_from, '
            "created_at) VALUES (:id, :recording, :kind, :name, 3, 11, :source, '2026-01-01')",
            id=f"{number:020}",
            recording=recording.id,
            kind=kind,
            name=name,
            source=source,
        )
    head = trained.sql("SELECT version_num FROM alembic_version")[0][0]

    def run(revision):
        trained.sql("UPDATE alembic_version SET version_num = :v", v=f"{int(revision) - 1:04}")
        migrate(revision)

    run(TABLES_CAME)
    trained.sql(
        "INSERT INTO omission (id, marker_id, recording_id, created_at) "
        "SELECT id, id, recording_id, created_at FROM marker WHERE name = 'off'"
    )
    run(SECONDS_CAME)
    trained.sql("ALTER TABLE result ADD COLUMN about TEXT")
    run(CLOCKS_CAME)
    trained.sql("UPDATE alembic_version SET version_num = :v", v=head)

    add(short_video, "later.mp4")
    before = [(recording.name, name, 0.3, 1.1) for name in ("fear", "film", "own")]
    assert placed(study) == before
    assert "1 marker on 1 recording" in results(ada, study)
    (table,) = tables_of(study)
    send(ada, f"/studies/{study.id}/markers", "film,1,2", replaces=table.id)
    assert placed(study) == [before[0], before[2], ("later.mp4", "film", 1, 2)]


@on_both
def test_events_come_back_as_the_library_reads_them(ada, p01, add, visit_video, tmp_path):
    recording, path = add(visit_video, "visit.mp4"), tmp_path / "events.tsv"
    path.write_text(
        bids("-3 1 gone 1", "-0.5 1 early n/a", "1.234 0 flash 0.5", "4.05 0.017 n/a 2")
    )
    send_text(ada, p01.study, {path.name: path.read_text()})
    pd.testing.assert_frame_equal(events_of([recording])[recording.id], read_events(path))
    marks = [("early", 0, 0.5), ("flash", 1.2, 3.2), ("event", 4, 4.1)]
    assert [row[1:] for row in placed(p01.study)] == marks


def test_a_files_name_or_an_option_narrows_it(trained, ada, p01, add, short_video, visit_video):
    study, other = p01.study, add_subject(p01.study, "sub-02")
    first, second = add(short_video, "a.mp4"), add(visit_video, "b.mp4")
    theirs = add(short_video, "a.mp4", other)
    ada.post(f"/recordings/{second.id}/visit", visit="2")
    files = {"sub-p01_ses-02_events.tsv": bids("0 1 own 1"), "sub-02_events.tsv": bids("0 1 her 1")}
    for name, text, cause in [
        ("sub-03_events.tsv", bids("0 1 x 1"), "“sub-03”, which is no subject"),
        ("sub-02_ses-9_events.tsv", bids("0 1 x 1"), "“ses-9”, which is no visit"),
        ("sub-02_run-2.tsv", bids("0 1 x 1", "1 -1 x 1"), "Row 3: The duration (-1) is negative"),
        ("sub-02_run-2.tsv", bids("0 2000 x 1"), "Row 2: It lasts 2000 s"),
    ]:
        error = send_text(ada, study, files | {name: text}).json["error"]
        assert error.startswith(name) and cause in error
    assert not tables_of(study)
    send_text(ada, study, files)
    assert names_on(first, second, theirs) == [[], ["own"], ["her"]]
    send_text(ada, study, {"sub-02_events.tsv": bids("0 1 fixed 1")}, replaces="/namesakes")

    def markers(text, *options, name="log.txt", ok=True):
        (trained.folder / name).write_text(text)
        return trained.run("markers", "My study", name, *options, ok=ok)

    log = "ExperimentName\tSubject\tGroup\tPic.OnsetTime\tKind\nfaces\t7\t1\t500\t{}"
    columns = ("--onset", "Pic.OnsetTime", "--stimulus", "Kind")
    assert "--onset" in markers(log.replace("OnsetTime", "Shown"), ok=False).stderr
    markers(bids("1 1 all 1"))
    markers(log.format("typo"), *columns, "--subject", "sub-02")
    markers(log.format("mine"), *columns, "--subject", "P01", "--recording", "a")
    assert "(typo)" in markers(log.format("hers"), *columns, "--subject", "sub-02").stdout
    for option, cause in (("--subject", "no subject “x”"), ("--recording", "called “x”")):
        assert cause in markers(bids("0 1 x 1"), option, "x", ok=False).stderr
    clash = markers(bids("0 1 x 1"), "--subject", "p01", name="sub-02.tsv", ok=False)
    assert "the subject sub-02, not p01" in clash.stderr
    expected = [["mine", "all"], ["own", "all"], ["fixed", "hers", "all"]]
    assert names_on(first, second, theirs) == expected

    coded = "Observation id,Media file,Subject,Behavior,Start (s),Stop (s)\no,D:/b.mp4,Mum,nod,2,3"
    markers(coded, name="boris.csv")
    expected[1].append("nod")
    assert names_on(first, second, theirs) == expected


def test_an_offset_moves_the_tables_markers_everywhere(trained, ada, p01, add, visit_video):
    study, recording = p01.study, add(visit_video, "visit.mp4")
    url = f"/recordings/{recording.id}/offset"

    def listed(offset, ok=True):
        manifest = f"subject,file,purpose,offset\np01,{visit_video},analysis,{offset}"
        (trained.folder / "manifest.csv").write_text(manifest)
        return trained.run("import", "manifest.csv", ok=ok).stderr

    def onsets():
        return events_of([recording])[recording.id].onset_s.tolist()

    ada.post(f"/recordings/{recording.id}/marker", name="own", start="0", end="1")
    send_text(ada, study, {"events.tsv": bids("1000.25 1 film 1")})
    assert "Set the offsets" in results(ada, study) and "Not every row" not in results(ada, study)
    listed(-999)
    assert "Set the offsets" not in results(ada, study)
    assert "replaces the offset of -999 s" in listed(-998)
    assert onsets() == [0, 2.25]

    assert "is not a time" in ada.post(url, offset="soon").json["error"]
    assert "Someone has changed" in ada.post(url, offset="1", was_offset="0").json["error"]
    ada.post(url, offset="-16:37,25", was_offset="-998")
    assert "set to -997.25 s in the browser" in listed(-998, ok=False)
    send(
        ada, f"/studies/{study.id}/markers", "film,1000.25,1002.25", replaces=tables_of(study)[0].id
    )
    assert placed(study) == [("visit.mp4", "own", 0, 1), ("visit.mp4", "film", 3, 5)]
    frames = exported(ada, study, "frames.csv")
    assert frames[frames.stimulus == "film"].time_s.agg(["min", "max"]).tolist() == [3, 4.9]
    ada.post(url, offset="")
    assert onsets() == [0, 1000.25]


def test_many_markers_fit_small_pages(ada, p01, add, short_video, visit_video):
    recordings = [
        add(visit_video, "visit.mp4"),
        add(short_video, "a.mp4", add_subject(p01.study, "x")),
    ]
    events = (f"{n / 2000} 0.1 picture{n}" for n in range(1, 10_000))
    table = {"events.tsv": bids(f"0 1 first {'x' * 10_001}", *events)}
    preview = send_text(ada, p01.study, table, "/preview").json["html"]
    assert "Columns that are not kept: strength" in preview and len(preview) < 10**6
    send_text(ada, p01.study, table)
    own, rows = f"/recordings/{recordings[0].id}", f"/marker-tables/{tables_of(p01.study)[0].id}"
    for url in (f"{own}?markers=100", f"{rows}?rows=50"):
        page = ada.get(url)
        assert "picture9999" in page.text and len(page.data) < 10**6
    assert [len(events) for events in events_of(recordings).values()] == [10_000] * 2
