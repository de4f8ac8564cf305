"""One study, with every way to narrow and shift its events, in the app and in a notebook."""

import io

import pandas as pd
import pytest

import femap
from femap.columns import csv_pieces
from femap.drawing import write_video
from femap.experiment import CONTRASTS, EFFECTS, TIME_CONTRASTS, TIME_COURSES, TRIALS
from tests.support.experiments import eaf
from tests.webapp.test_results import Results
from webapp.markers.placement import StudyMarkers
from webapp.studies.service import study_named

RECORDINGS = pd.DataFrame(
    [
        ("s1", "patients", "pre", "s1/sub-s1_task-film_run-1.mp4", -99.5),
        ("s1", "patients", "post", "s1/sub-s1_task-film_run-2.mp4", 0.3),
        ("s2", "patients", "pre", "s2/film.mp4", 0),
        ("s3", "controls", "pre", "s3/film.mp4", 0.25),
        ("s4", "controls", "1", "s4/film.mp4", "2027-03-31 14:05:09"),
        ("s5", "controls", "2", "s5/talk.mp4", 0),
    ],
    columns=["subject", "group", "visit", "file", "offset"],
)
BIDS = "onset\tduration\ttrial_type\tself\tgroup\n{}\t1\tjoke\t3\tin\n{}\t1.5\tcontrol\t{}\tout"
TABLES = {
    "sub-s1_task-film_run-1_events.tsv": BIDS.format(101, 104, 5),
    "sub-s1_ses-post_task-film_run-2_events.tsv": BIDS.format(1.2, 4, 8),
    "s2/events.tsv": BIDS.format(1.5, 4.5, 1),
    "s3/events.tsv": BIDS.format(1.1, 2.2, 2),
    "coded.eaf": eaf("file:///D:/coding/s3/film.mp4", origin=4000),
    "dates.csv": "participant,name,start,end,self\n"
    "s4,joke,2027-03-31 14:05:10.4,2027-03-31 14:05:11.4,9\n"
    "s4,control,2027-03-31 14:05:13,2027-03-31 14:05:14,4",
    "eprime.txt": "ExperimentName\tSubject\tSession\tA.OnsetTime\tCondition\tself\n"
    "x\ts5\t2\t1500\tjoke\t6\nx\ts5\t1\t1500\tnever\t1",
    "plain.csv": "name,start,end,subject,group,visit,recording,self\n"
    "control,4,5,,,,talk,7\ncontrol,6.1,6.9,,patients,pre,,2\njoke,9,10,s2,,,film.mp4,1",
}
MEASURES, FORMULA = ["au12", "amplitude"], "group * stimulus + self"


def as_exported(columns, table):
    return pd.read_csv(io.BytesIO(b"".join(csv_pieces(columns, [table]))))


@pytest.fixture
def folder(trained):
    for number, file in enumerate(RECORDINGS.file):
        (trained.folder / file).parent.mkdir(exist_ok=True)
        script = [("neutral", 1.6), ("happiness", 0.4 + 0.1 * number), ("neutral", 5)]
        write_video(trained.folder / file, script, seed=number)
    RECORDINGS.assign(study="Both", purpose="analysis").to_csv(
        trained.folder / "m.csv", index=False
    )
    for name, text in TABLES.items():
        (trained.folder / name).write_text(text)
    return trained.folder


@pytest.mark.filterwarnings("ignore:“group” names no group")
def test_the_app_and_a_notebook_give_equal_tables(trained, ada, folder):
    trained.run("import", "m.csv")
    for name in TABLES:
        trained.run("markers", "Both", name)
    results = Results(ada, study_named("Both"))
    results.save(baseline="0.6", outcome="peak", tested=MEASURES, formula=FORMULA)
    page, files = results.page(measure="au12"), results.export()

    frames = pd.concat(
        femap.measure(folder / row.file).assign(
            subject=row.subject, group=row.group, visit=row.visit
        )
        for row in RECORDINGS.itertuples()
    )
    keys = [row.file[3:] if row.subject == "s1" else row.subject for row in RECORDINGS.itertuples()]
    options = {"offset": dict(zip(keys, RECORDINGS.offset, strict=True)), "baseline": 0.6}
    events = [folder / name for name in TABLES]
    trials = femap.trials(frames, events, **options)
    assert trials.query("measure == 'au12'").groupby("subject").onset_s.agg(list).to_dict() == {
        "s1": [-93.4, 1.5, 4.5, 1.5, 4.3],
        "s2": [1.5, 4.5, 6.1, 9],
        "s3": [1.35, 2.45, 5],
        "s4": [1.4, 4],
        "s5": [1.5, 4],
    }
    tested, by = {"outcome": "peak", "measures": MEASURES}, ("stimulus", "visit", "group")
    courses = (femap.time_courses(frames, events, each, **options) for each in by)
    clusters = (femap.time_contrasts(frames, events, x, measures=MEASURES, **options) for x in by)
    expected = {
        "trials": (TRIALS, trials),
        "contrasts": (CONTRASTS, pd.concat(femap.contrasts(trials, x, **tested) for x in by)),
        "effects": (EFFECTS, femap.effects(trials, FORMULA, **tested)),
        "time_courses": (TIME_COURSES, pd.concat(courses)),
        "time_contrasts": (TIME_CONTRASTS, pd.concat(clusters)),
    }
    for name, (columns, table) in expected.items():
        own, keys = as_exported(columns, table), [c.name for c in columns if c.type == "text"]
        found, own = (
            t[list(own)].sort_values(keys, kind="stable", ignore_index=True)
            for t in (files[f"{name}.csv"], own)
        )
        assert len(own)
        pd.testing.assert_frame_equal(found, own, rtol=1e-4, atol=2e-6, obj=name)
    assert files["trials.csv"]["self"].equals(trials["self"])
    assert f">{expected['effects'][1].p[2]:.3f}<" in page and "group:stimulus" in page
    assert b"Bell & McCaffrey" in files["methods.txt"] and len(files["exploration.csv"])


def test_a_second_table_of_one_name_replaces_none_unasked(trained, ada, folder):
    trained.run("import", "m.csv")

    def markers(name, *options, ok=True):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(TABLES["s2/events.tsv"])
        run = trained.run("markers", "Both", name, *options, ok=ok)
        return run.stdout + run.stderr

    assert "for subject s2: 2 markers on 1 recording" in markers("s2/events.tsv")
    assert "replaces" not in markers("s3/events.tsv")
    assert "It replaces “events.tsv” " in markers("s2/events.tsv")
    markers("old/all.tsv")
    assert "--replace all.tsv" in markers("new/all.tsv", ok=False)
    assert "Added “all.tsv (2)”" in markers("new/all.tsv", "--add")
    assert "It replaces “all.tsv (2)”" in markers("new/all.tsv")

    (folder / "log.csv").write_text("ID,t,what\ns5,500500,joke")
    roles = ["ID=subject", "t=onset:ms", "what=stimulus"]
    trained.run("markers", "Both", "log.csv", *(f"--column={role}" for role in roles))
    study = study_named("Both")
    ids = {each.subject: id_ for id_, each in StudyMarkers(study).recordings.items()}
    url = f"/studies/{study.id}/offsets"
    assert ada.get(url).text.count("needs its offset") == 3  # s1's first run and s4 have others

    def save(**typed):
        fields = {f"offset_{ids[code]}": text for code, text in typed.items()}
        return ada.post(url, **fields, **{f"was_{ids[code]}": "0" for code in typed})

    def offsets():
        return [StudyMarkers(study).recordings[ids[code]].offset for code in ("s2", "s5")]

    assert "talk.mp4 of s5: The offset “soon”" in save(s2="1", s5="soon").json["error"]
    assert offsets() == [0, 0]
    save(s2="0,5", s5="-8:19")
    assert "Someone has changed" in save(s2="0", s5="3").json["error"]
    assert offsets() == [0.5, -499]
