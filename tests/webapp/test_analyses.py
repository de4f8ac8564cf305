import io
import re

import numpy as np
import pandas as pd
import pytest

from engine.labels import BASIC_LABELS
from engine.video.encoder import write_mp4
from femap.drawing import draw_frames
from webapp.analyses.models import SpanKind
from webapp.analyses.service import analysis_of, trained_on
from webapp.analyses.spans import spans_of
from webapp.database import db
from webapp.jobs.service import active_jobs
from webapp.labelling.service import current_tree
from webapp.recordings.models import Recording
from webapp.training.service import last_trained, latest_model
from webapp.workers.runner import run_job

SCORES = [f"score_{label}" for label in BASIC_LABELS]


@pytest.fixture
def visit(lab, ada, p01, visit_video):
    stored = ada.upload(p01, "visit.mp4", visit_video.read_bytes(), purpose="analysis").json
    assert [job.kind for job in lab.work()] == ["read", "analyse"]
    return db.session.get(Recording, stored["id"])


def table(client, recording, name):
    return pd.read_csv(
        io.BytesIO(client.get(f"/analyses/{analysis_of(recording).id}/{name}.csv").data)
    )


@pytest.mark.afresh
def test_analyze_writes_the_frame_table_and_repeats_itself(trained, tmp_path):
    frames = list(draw_frames([("neutral", 1), ("happiness", 3)], seed=2))
    frames[20:25] = [np.full_like(frames[0], 128)] * 5
    write_mp4(tmp_path / "=gap.mp4", enumerate(frames), (320, 240), 10, 18)
    (tmp_path / "notes.mp4").write_text("no video")
    result = trained.run("analyze", "p01", "notes.mp4", "=gap.mp4", "--csv", "out.csv", ok=False)
    assert "notes.mp4: The file holds text" in result.stderr

    rows = pd.read_csv(tmp_path / "out.csv")
    first = "subject recording time_s status method label category score intensity map_row map_col"
    graded = [name.replace("score", "intensity") for name in SCORES[1:]]
    assert list(rows) == [*first.split(), *SCORES, *graded, "valence", "lead_in_s"]
    assert list(rows.time_s) == [tick / 10 for tick in range(40) for _ in range(3)]
    assert list(rows.method[:3]) == ["femap", "svm", "gpso"]
    assert set(rows.recording) == {"'=gap.mp4"}
    gone = rows[rows.status == "no_face"]
    assert set(gone.time_s) == {2.0, 2.1, 2.2, 2.3, 2.4}
    assert gone.loc[:, "label":].isna().all(axis=None)
    seen = rows.drop(gone.index)
    np.testing.assert_allclose(seen[SCORES].sum(axis=1), 1, atol=1e-5)
    assert (seen.score == seen[SCORES].max(axis=1)).all()
    assert set(seen[seen.time_s < 0.9].label) == {"neutral"}
    assert set(seen[seen.time_s > 3].label) == {"happiness"}
    assert (
        seen[seen.time_s < 0.9].intensity.mean()
        < 0.2
        < 0.7
        < seen[seen.time_s > 3].intensity.mean()
    )
    femap = trained.json("show", "p01")["map"]
    by_map = seen[seen.method == "femap"]
    assert [femap[int(r.map_row)][int(r.map_col)] for r in by_map.itertuples()] == list(
        by_map.label
    )

    jobs = trained.json("jobs")
    assert (
        trained.run("analyze", "p01", "=gap.mp4", "--csv", "-").stdout
        == (tmp_path / "out.csv").read_text()
    )
    assert trained.json("jobs") == jobs


def test_episodes_are_found_where_they_were_drawn(ada, visit):
    episodes = table(ada, visit, "episodes")
    for _, own in episodes.groupby("method"):
        assert list(own.label) == ["happiness", "surprise"]
        np.testing.assert_allclose(own[["start_s", "end_s"]], [[1, 2.5], [3.5, 5]], atol=0.6)
    assert set(episodes.method) == {"femap", "svm", "gpso"}


def test_a_recording_without_a_face_has_rows_without_answers(lab, ada, p01, faceless_video):
    stored = ada.upload(p01, "wall.mp4", faceless_video.read_bytes(), purpose="analysis").json
    lab.work()
    recording = db.session.get(Recording, stored["id"])
    assert list(table(ada, recording, "frames").status) == ["no_face"] * 30
    assert ada.get(f"/recordings/{recording.id}").status_code == 200


def test_a_stretch_is_taught_under_a_new_label(lab, ada, p01, visit):
    refused = ada.post(f"/recordings/{visit.id}/teach", start="3", end="2", name="gasp")
    assert "after the start" in refused.json["error"]
    ada.post(f"/recordings/{visit.id}/teach", start="3.8", end="0:05.0", name="Gasp")
    lab.work()
    analysis = analysis_of(visit)
    assert analysis.model is latest_model(p01)
    assert "Gasp" in analysis.model.labels
    assert trained_on(analysis) == [(38, 50)]
    again = ada.post(f"/recordings/{visit.id}/teach", start="4", end="6", name="fear")
    assert "calibration already" in again.json["error"]


def test_pages_say_when_their_model_is_outdated(lab, ada, p01, visit):
    def flagged():
        urls = (
            f"/subjects/{p01.id}/analyses",
            f"/recordings/{visit.id}",
            f"/subjects/{p01.id}/live",
        )
        return [bool(re.search("outdated model|earlier model", ada.get(url).text)) for url in urls]

    assert flagged() == [False] * 3
    smile = next(c for c in current_tree(p01).categories if c.label == "happiness")
    ada.post(f"/categories/{smile.id}/label", label="smile")
    assert flagged() == [True] * 3
    ada.post(f"/subjects/{p01.id}/femap")
    run_job(active_jobs(p01.id, "train")[0].id)
    assert flagged() == [True] * 3
    lab.work()
    ada.post(f"/models/{last_trained(p01).id}/use", shown="waiting")
    assert flagged() == [False] * 3


def test_a_cancelled_analysis_stays_cancelled_until_asked_for(lab, ada, p01, visit):
    ada.post(f"/subjects/{p01.id}/femap")
    run_job(active_jobs(p01.id)[0].id)
    ada.post(f"/jobs/{active_jobs(p01.id)[0].id}/cancel")
    ada.post(f"/models/{last_trained(p01).id}/use", shown="waiting")
    ada.get(f"/recordings/{visit.id}")
    assert [job.kind for job in lab.work()] == ["preview"]
    ada.post(f"/recordings/{visit.id}/analyse")
    assert [job.kind for job in lab.work()] == ["analyse"]


def test_reference_episodes_import_once_and_never_overlap(ada, visit):
    text = "video;label;start_s;end_s\nvisit.mp4;Happy;1,0;2,5\nother.mp4;fear;1;2\n"
    for replaces in ("", "takes.csv"):
        fields = {"table": (io.BytesIO(text.encode()), "takes.csv"), "rest_is_neutral": "on"}
        sent = ada.post(f"/recordings/{visit.id}/reference/import", replaces=replaces, **fields)
        assert sent.status_code == 303
    marked = [(s.name, s.start, s.end) for s in spans_of(visit, SpanKind.REFERENCE)]
    assert marked == [("neutral", 0, 10), ("happiness", 10, 25), ("neutral", 25, 60)]
    refused = ada.post(f"/recordings/{visit.id}/reference", name="fear", start="2", end="3")
    assert "cannot overlap" in refused.json["error"]


def test_teaching_stops_for_a_look_where_categories_were_edited(lab, ada, p01, visit):
    ada.post(f"/categories/{current_tree(p01).categories[0].id}/split")
    lab.work()
    taught = ada.post(f"/recordings/{visit.id}/teach", start="3.8", end="5", name="gasp")
    assert taught.location == f"/subjects/{p01.id}/categories"
    assert [job.kind for job in lab.work()] == ["categories"]
