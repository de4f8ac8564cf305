import io
import re
import zipfile
from html import unescape

import pandas as pd
import pytest
from sqlalchemy import func, select

import femap
from femap.drawing import write_video
from tests.conftest import on_both
from webapp.database import db
from webapp.jobs.models import Job
from webapp.recordings.service import recordings_of
from webapp.results import service
from webapp.results.models import StoredResult
from webapp.studies.service import study_named
from webapp.subjects.service import add_subject
from webapp.training.service import latest_model

EVENTS = (
    "onset,duration,trial_type,peak\n1,1,pleasant,b\n3,1,control,a\n5,1,pleasant,a\n7,1,control,b"
)


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    path = tmp_path_factory.mktemp("experiment") / "film.mp4"
    script = [("neutral", 1.2), ("happiness", 0.7), ("neutral", 3.4), ("happiness", 0.5)]
    write_video(path, [*script, ("neutral", 2.4)], seed=5)
    return path


class Results:
    def __init__(self, client, study):
        self.client, self.url = client, f"/studies/{study.id}"

    def page(self, **asked):
        response = self.client.get(f"{self.url}/results", query_string=asked)
        assert response.status_code == 200
        return " ".join(unescape(response.text).split())

    def import_markers(self, text, **fields):
        table = io.BytesIO(text.encode()), "events.csv"
        assert self.client.post(f"{self.url}/markers", table=table, **fields).status_code == 303

    def save(self, **fields):
        return self.client.post(f"{self.url}/results/settings", **fields)

    def export(self):
        archive = zipfile.ZipFile(io.BytesIO(self.client.get(f"{self.url}/export.zip").data))
        return {
            name: pd.read_csv(archive.open(name), low_memory=False)
            if name.endswith(".csv")
            else archive.read(name)
            for name in archive.namelist()
        }


@pytest.fixture
def results(lab, ada, p01, experiment):
    ada.upload(p01, "film.mp4", experiment.read_bytes(), purpose="analysis")
    lab.work()
    found = Results(ada, p01.study)
    found.import_markers(EVENTS)
    return found


def test_the_app_and_the_library_give_the_same_numbers(results, ada, p01, experiment, tmp_path):
    assert "Welch's t test over this subject's trials" in (page := results.page())
    assert "Peaks are sought" not in page and "See the results" in ada.get(results.url).text
    results.save(baseline="0,5", start="0.1", outcome="peak", condition="event_peak")
    (tmp_path / "p01.femap").write_bytes(
        ada.get(f"/models/{latest_model(p01).id}/model.femap").data
    )
    frames = (model := femap.load(tmp_path / "p01.femap")).analyze(experiment)
    events, options = pd.read_csv(io.StringIO(EVENTS)), {"baseline": 0.5, "window": (0.1, None)}
    trials = femap.trials(frames, events, **options)
    expected = {
        "trials.csv": trials,
        "contrasts.csv": femap.contrasts(trials, "event_peak", outcome="peak"),
        "time_courses.csv": femap.time_courses(frames, events, "event_peak", **options),
    }
    page, files = results.page(), results.export()
    for name, table in expected.items():
        assert files[name].measure.tolist() == table.measure.tolist()
        for column in table.select_dtypes("float"):
            tolerance = {"df": 1e-2, "t": 1e-3, "effect_size": 1e-3}.get(column, 1e-4)
            found = files[name][column].tolist()
            assert found == pytest.approx(table[column].tolist(), abs=tolerance, nan_ok=True), (
                column
            )
    assert f">{expected['contrasts.csv'].p[0]:.3f}<" in page
    assert (
        f"/recordings/{recordings_of(p01)[-1].id}?t=5.0" in page
        and "Peaks are sought for 1 s" in page
    )
    methods = files["methods.txt"].decode()
    assert "0.5 s before the onset" in methods and 'compared with "a", on the peak of' in methods
    sizes = femap.apex_sizes(model).set_index("label").apex_size
    assert files["apex_sizes.csv"].apex_size.tolist() == pytest.approx(sizes.tolist(), abs=1e-4)
    smiling = frames.amplitude[frames.intensity_happiness > 0.8]
    assert sizes["happiness"] == pytest.approx(smiling.median(), rel=0.15)
    assert b"Valence" in files["figures/contrast-by-condition.svg"]


@on_both
def test_a_result_is_never_stale(results, lab, ada, p01, tmp_path):
    film, has_values = recordings_of(p01)[-1], "4 trials of 4 have a value"
    assert has_values in results.page()
    ada.post(f"/recordings/{film.id}/marker", name="control", start="0", end="1")
    assert "begins before the recording: 1 trial." in results.page()
    results.save(baseline="0", skip_speech="yes")
    assert "5 trials of 5" in results.page()
    assert re.search(r"Left out for speech: \d+ frames? and 0 trials", results.page())

    write_video(tmp_path / "other.mp4", [("neutral", 1), ("happiness", 1)], person=1)
    other = ada.upload(p01, "other.mp4", (tmp_path / "other.mp4").read_bytes(), purpose="analysis")
    lab.work()
    page, files = results.page(), results.export()
    assert "5 trials of 9" in page and "may show someone else" in page
    for name, column in {
        "trials": "left_out",
        "recordings": "identity",
        "measures": "status",
    }.items():
        assert set(files[f"{name}.csv"].query("recording == 'other.mp4'")[column]) == {"doubted"}
    download = ada.get(f"/recordings/{other.json['id']}/measures.csv").data
    assert set(pd.read_csv(io.BytesIO(download)).status) == {"doubted"}
    assert set(files["summary.csv"].recording) == {"film.mp4"}
    assert b"other.mp4 of p01" in files["notices.txt"]
    ada.post(f"/recordings/{other.json['id']}/confirm")
    assert "someone else" not in results.page()
    assert "6 trials of 9" in results.page(measure="amplitude")

    ada.post(f"/subjects/{p01.id}/details", keep_until="2020-01-31")
    assert "No results yet" in results.page()
    ada.post(f"/recordings/{recordings_of(p01)[1].id}/remove")  # and with it the model
    assert db.session.scalar(select(func.count(StoredResult.id))) == 0


def test_markers_may_come_before_their_recordings_are_read(ada, experiment):
    ada.post("/studies", name="Unread")
    results = Results(ada, study := study_named("Unread"))
    for code in "ab":
        film = experiment.read_bytes()
        ada.upload(add_subject(study, code), "film.mp4", film, purpose="analysis")
    for subject, is_shared in (("", True), ("a", False)):
        table = io.BytesIO(EVENTS.encode()), "events.csv"
        preview = ada.post(f"{results.url}/markers/preview", table=table, subject=subject)
        assert ("2 subjects would get the same stimuli" in preview.json["html"]) == is_shared
    results.import_markers(EVENTS)
    page = results.page()
    assert "The markers are in" in page and "Not every row" not in page
    files = results.export()
    assert b"not final" in files["notices.txt"] and b"not final" in files["methods.txt"]
    results.import_markers("name,start,end,subject\nsmile,1,2,nobody", replaces="/add")
    assert "Not every row" in results.page()


def test_a_study_without_models_compares_its_groups_in_a_job(lab, ada, experiment, monkeypatch):
    ada.post("/studies", name="Measured")
    study = study_named("Measured")
    results = Results(ada, study)
    for code, group in (("a", "patients"), ("b", "controls")):
        subject = add_subject(study, code)
        subject.group = group
        ada.upload(subject, "film.mp4", experiment.read_bytes(), purpose="analysis")
    lab.work()
    assert "No trials yet" in results.page()
    results.import_markers(EVENTS)
    monkeypatch.setattr(service, "QUICK_RECORDINGS", 0)
    assert "waiting for a worker" in results.page()
    job = db.session.scalars(select(Job).filter_by(kind="results")).one()
    ada.post(f"/jobs/{job.id}/cancel")
    assert "It was cancelled" in results.page()
    ada.post(f"/jobs/{job.id}/retry")
    assert [job.state for job in lab.work()] == ["done"]
    page = results.page(by="group")
    assert "Amplitude: mean change" in page and "patients − controls, pleasant" in page
    assert "not final" not in page
    assert ada.get(f"{results.url}/results/contrast.svg?by=group").data.count(b"patients") == 1
    methods = results.export()["methods.txt"].decode()
    assert "TRIALS" in methods and "self-organizing" not in methods


def test_bad_settings_and_someone_elses_are_refused(results):
    shown = re.search(r'name="was_settings" value="(\w+)"', results.page())[1]
    for fields, cause in [
        ({"baseline": "soon"}, "baseline “soon” is not a number"),
        ({"baseline": "nan"}, "from 0 to 30 s"),
        ({"start": "2", "end": "1"}, "window's end"),
        ({"min_usable": "0"}, "from 1 to 100%"),
        ({"outcome": "x"}, "outcome must be"),
    ]:
        assert cause in results.save(**fields).json["error"]
    assert results.save(baseline="2", was_settings=shown).status_code == 303
    assert "Someone has changed" in results.save(baseline="3", was_settings=shown).json["error"]
    assert "2 s of baseline" in results.page()


def test_thousands_of_stimuli_are_pooled_until_some_are_named(results):
    rows = [f"{1 + n / 1000},1,picture {n}" for n in range(3000)]
    results.import_markers("\n".join(["onset,duration,trial_type", *rows]), replaces="/add")
    pages = [results.page(), results.page(view="time", page=99)]
    assert "There are 3,002 conditions" in pages[0] and "Page 99 of 151" in pages[1]
    assert max(map(len, pages)) < 100_000
    results.save(conditions="Control\r\npleasant\r\nnone such")
    assert "pleasant − control" in results.page() and "name none such, which" in results.page()
    results.save(condition="gone")
    assert "No trial has a value in the column “gone”" in results.page()
    assert results.export()["contrasts.csv"].empty
