"""Which recording gets which events, and when, as a notebook sees it."""

import pandas as pd
import pytest

import femap
from tests.support.experiments import eaf, frames


def study(*recordings):
    """Each is a subject, a recording's name and perhaps a visit."""
    names = ("subject", "recording", "visit")
    return pd.concat(frames("", 0).assign(**dict(zip(names, r, strict=False))) for r in recordings)


@pytest.fixture
def landed(tmp_path):
    def landed(table, files, **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        found = femap.trials(table, [tmp_path / n for n in files], measures="amplitude", **options)
        return sorted(found[["subject", "recording", "stimulus", "onset_s"]].values.tolist())

    return landed


def bids(name):
    return f"onset\tduration\ttrial_type\n2\t1\t{name}"


RUNS = {f"sub-01_task-film_run-{n}_events.tsv": bids(f"run {n}") for n in (1, 2)}
pytestmark = pytest.mark.filterwarnings("ignore:No event is for", "ignore:It was coded on")


@pytest.mark.parametrize("form", ["sub-01_task-film_run-0{}_video.mp4", "film run{}.mov"])
def test_each_bids_table_keeps_to_its_subject_task_and_run(landed, form):
    others = [
        ("01", "sub-01_task-rest_run-1_video.mp4"),
        ("01", "chat.mp4"),
        ("02", form.format(1)),
    ]
    table = study(("01", form.format(1)), ("01", form.format(2)), *others)
    assert landed(table, RUNS) == [["01", form.format(n), f"run {n}", 2] for n in (1, 2)]


def test_a_video_whose_name_has_no_run_takes_one_table_but_not_two(landed):
    table = study(("01", "a.mp4"))
    assert landed(table, dict([RUNS.copy().popitem()])) == [["01", "a.mp4", "run 2", 2]]
    with pytest.raises(femap.InputError, match="leave open which events are for 01 a"):
        landed(table, RUNS)


def test_measures_name_their_subject_by_the_videos_name(landed):
    table = study(*((None, f"sub-0{n}_task-film_run-1.mp4") for n in (1, 2)))
    assert landed(table, RUNS) == [["01", "sub-01_task-film_run-1.mp4", "run 1", 2]]


def test_a_table_in_a_subjects_folder_is_theirs(landed):
    files = {"p01/pre/events.tsv": bids("a"), "p02/events.tsv": bids("b"), "events.tsv": bids("c")}
    table = study(("p01", "x.mp4", "pre"), ("p01", "y.mp4", "post"), ("p02", "x.mp4", "pre"))
    assert [" ".join(row[:3]) for row in landed(table, files)] == [
        *("p01 x.mp4 a", "p01 x.mp4 c", "p01 y.mp4 c", "p02 x.mp4 b", "p02 x.mp4 c")
    ]


def test_an_elan_file_goes_on_its_own_video_at_its_origin_whatever_the_offset(landed):
    table = study(("p01", "film.mp4"), ("p01", "chat.mp4"), ("p02", "film.mp4"))
    files = {"a.eaf": eaf("file:///C:/coding/p02/film.mov", origin=4000), "log.tsv": bids("log")}
    found = landed(table, files, offset=10)
    assert [row for row in found if row[2] == "joke"] == [["p02", "film.mp4", "joke", 5]]
    assert {row[3] for row in found if row[2] == "log"} == {12}
    with pytest.raises(femap.InputError, match="leave open"):
        landed(table, {"a.eaf": eaf("film.mp4")})
    with pytest.raises(femap.InputError, match=r"No event is for .* other\.mp4"):
        landed(table, {"a.eaf": eaf("other.mp4")})
    assert landed(table, {"p01/a.eaf": eaf("film.mp4")}) == [["p01", "film.mp4", "joke", 1]]
    assert landed(table[table.subject == "p02"], {"sub-p02.eaf": eaf("renamed.mp4")})[0][3] == 1


def test_a_picture_that_starts_after_its_sound_shifts_what_was_coded(test_data, landed):
    table = femap.measure(test_data / "events" / "late-picture.mp4").assign(subject="a")
    files = {"a.eaf": eaf("late-picture.mp4", origin=3600), "log.tsv": bids("log")}
    assert [row[3] for row in landed(table, files)] == pytest.approx([3.1, 2], abs=0.03)


@pytest.mark.parametrize("header", ["File", "video", "Group"])
def test_a_column_that_names_nobody_describes_the_stimuli(header):
    events = pd.DataFrame({"name": "a", "start": [2, 6], "end": [4, 8], header: ["x.mp4", "y.mp4"]})
    for listed in (events, femap.read_events(events)):
        with pytest.warns(femap.RecordingWarning, match="so it is a further column"):
            found = femap.trials(study(("p01", "film.mp4")), listed, measures="valence")
        assert found[f"table_{header}"].tolist() == ["x.mp4", "y.mp4"]
    named = study(("p01", "x.mp4")).assign(group="x.mp4")
    assert femap.trials(named, events, measures="valence").onset_s.tolist() == [2]


def test_eprime_sessions_go_on_their_visits_if_those_are_numbered(landed, tmp_path):
    log = "ExperimentName\tSubject\tSession\tA.OnsetTime\tCondition\nx\t1\t2\t3000\tjoke"
    numbered = study(("1", "a.mp4", "01"), ("1", "b.mp4", "02"))
    assert landed(numbered, {"log.txt": log}) == [["1", "b.mp4", "joke", 3]]
    assert len(landed(numbered, {"log.txt": f"{log}\nx\t1\t1\t3000\tbang"})) == 2
    read = femap.read_events(tmp_path / "log.txt").query("visit == '2'")
    assert set(femap.trials(numbered, read).recording) == {"b.mp4"}
    assert landed(study(("1", "a.mp4")), {"log.txt": log}) == [["1", "a.mp4", "joke", 3]]


def test_a_log_of_dates_takes_the_videos_start_as_its_offset(landed):
    files = {"log.csv": "name,start,end\na,2027-03-31 14:05:11.5,2027-03-31 14:05:13"}
    assert landed(study(("p", "v")), files, offset="2027-03-31 14:05:09")[0][3] == 2.5


@pytest.mark.parametrize(
    ("codes", "form"),
    [
        (("p01", "p02", "p03"), "{}_events.tsv"),
        (("p01", "p02", "p03"), "{}/events.tsv"),
        (("anna", "ben", "carl"), "{}/events.tsv"),
    ],
)
def test_an_absent_subjects_table_goes_to_nobody(landed, codes, form):
    table = study(*((code, "v.mp4") for code in codes[:2]))
    files = {form.format(code): bids(code) for code in codes}
    assert landed(table, files) == [[code, "v.mp4", code, 2] for code in codes[:2]]


@pytest.mark.parametrize("column", [{"video": ["p02.mp4", "p03.mp4"]}, {"group": "controls"}])
def test_a_column_that_names_absent_people_still_narrows(column):
    events = pd.DataFrame({"name": "a", "start": [2, 6], "end": [4, 8], **column})
    with pytest.raises(femap.InputError, match="No event is for"):
        femap.trials(study(("p01", "p01.mp4")).assign(group="patients"), events)


def test_observations_runs_and_spellings_find_their_own(landed):
    table = study(("p01", "a.mp4"), ("p02", "a.mp4"))
    coded = "Time_Relative_sf,Duration_sf,Observation,Behavior\n2,1,p02,Joke"
    found = landed(table, {"o.csv": coded, "p01/e.tsv": bids("joke")})
    assert found == [[code, "a.mp4", "Joke", 2] for code in ("p01", "p02")]
    with pytest.raises(femap.InputError, match="leave open"):
        landed(study(("01", "a1.mp4"), ("01", "a2.mp4")), dict([RUNS.copy().popitem()]))
    assert len(landed(study((1, "a.mp4")), dict([RUNS.copy().popitem()]))) == 1
