"""What reaches the researcher from a file that is damaged, has gaps or is not upright."""

import io
import zipfile

import cv2
import numpy as np
import pandas as pd
import pytest
from pympi.Elan import Eaf

from engine.video.frames import Frames
from femap.calibration import load_calibration
from femap.drawing import draw_frames
from tests.engine.video.cameras import overwrite, record, steady
from webapp.recordings.calibration import current_sources, stored_segments
from webapp.recordings.service import recordings_of

KEY_FRAMES = {"x264-params": "keyint=20:scenecut=0", "bf": "0", "crf": "18"}


@pytest.fixture(scope="module")
def pictures():
    """Four seconds: a smile from 1 s on."""
    return list(draw_frames([("neutral", 1), ("happiness", 3)], seed=2))


def analyze(installation, name):
    result = installation.run("analyze", "p01", name, "--csv", "-")
    return pd.read_csv(io.StringIO(result.stdout)).query("method == 'femap'"), result.stderr


def export(client, study):
    return zipfile.ZipFile(io.BytesIO(client.get(f"/studies/{study.id}/export.zip").data))


def test_damage_has_its_own_status_and_is_not_blamed_on_the_person(
    trained, lab, ada, p01, pictures
):
    path = overwrite(record(trained.folder / "hit.mp4", pictures, options=KEY_FRAMES), 0.5, 1.2)
    rows, messages = analyze(trained, "hit.mp4")
    assert list(rows.status) == ["ok"] * 5 + ["damaged"] * 15 + ["ok"] * 20
    assert rows[rows.status == "damaged"].loc[:, "label":].isna().all(axis=None)
    assert "The file is damaged from 0.5 to 2.0 s" in messages
    assert "keep the whole face in view" not in messages
    assert "The face is lost" not in messages

    page = ada.get(f"/recordings/{recordings_of(p01)[-1].id}").text
    assert "The file is damaged from 0.5 to 2.0 s" in page
    summary = pd.read_csv(export(ada, p01.study).open("summary.csv")).query("method == 'femap'")
    seconds = summary.groupby("status").duration_s.sum()
    assert (seconds["damaged"], seconds["no_face"]) == (1.5, 0)

    ada.upload(p01, "hit.mp4", path.read_bytes(), expression="happiness")
    sources = [s for s in current_sources(p01) if s["recording"] == recordings_of(p01)[-1].id]
    assert load_calibration(stored_segments(sources)).ticks.tolist() == [*range(5), *range(20, 40)]


def test_rows_after_a_dropout_keep_their_time(trained, pictures):
    times = [time + 12 * (time >= 1) for time in steady(4, 10)]
    record(trained.folder / "tv.ts", pictures, container="mpegts", times=times)
    rows, messages = analyze(trained, "tv.ts")
    assert list(rows.status) == ["ok"] * 10 + ["no_face"] * 120 + ["ok"] * 30
    assert set(rows[rows.time_s > 14].label) == {"happiness"}
    assert "no picture from 1.0 to 13.0 s" in messages


def test_an_upside_down_video_is_read_and_plays_upright(lab, ada, p01, pictures, tmp_path):
    path = record(tmp_path / "a.mp4", [picture[::-1, ::-1] for picture in pictures])
    page = ada.upload(p01, "a.mp4", path.read_bytes(), purpose="analysis").json["page"]
    for _ in range(2):  # the second visit asks for the preview
        ada.get(page)
        lab.work()
    assert "upside down" in ada.get(page).text
    episodes = pd.read_csv(export(ada, p01.study).open("episodes.csv"))
    assert set(episodes.label) == {"happiness"}
    with Frames(recordings_of(p01)[-1].preview) as frames:
        assert np.mean(cv2.absdiff(next(frames.sample())[1], pictures[0])) < 6


def test_elan_finds_the_video_and_where_its_picture_starts(lab, ada, p01, pictures, tmp_path):
    times = [1.5 + time for time in steady(4, 10)]
    path = record(tmp_path / "a.mp4", pictures, times=times, sound_seconds=5.5)
    ada.upload(p01, "Zoë 100%.mp4", path.read_bytes(), purpose="analysis")
    lab.work()
    eaf = Eaf(export(ada, p01.study).extract("elan/p01-Zoë-100.eaf", tmp_path))
    (media,) = eaf.media_descriptors
    assert (media["RELATIVE_MEDIA_URL"], media["TIME_ORIGIN"]) == ("./Zoë 100%.mp4", "1500")
