import io
import json
import subprocess
import sys
import tempfile
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import femap
from engine.versions import VERSIONS
from femap import held_calibration


def test_a_model_finds_the_expressions_of_a_new_video(model, visit_video):
    frames = model.analyze(visit_video)
    assert frames.time_s.tolist() == [tick / 10 for tick in range(60)]
    assert set(zip(frames.subject, frames.recording, strict=True)) == {("p01", "visit.mp4")}
    found = femap.episodes(frames)
    assert found.label.tolist() == ["happiness", "surprise"]
    assert found.start_s.tolist() == pytest.approx([1, 3.5], abs=0.5)


def test_the_library_needs_no_web_database_or_queue(model, visit_video, tmp_path):
    model.save(tmp_path / "p01.femap")
    script = (
        "import sys, femap; femap.calibrate, femap.plot_timeline;"
        f"femap.episodes(femap.load('p01.femap').analyze({str(visit_video)!r}));"
        "print(sorted({'flask', 'sqlalchemy', 'celery', 'webapp'} & set(sys.modules)))"
    )
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert run.stdout.strip() == b"[]", run.stderr


def test_a_video_without_a_face_has_rows_and_a_warning(model, faceless_video):
    with pytest.warns(femap.RecordingWarning, match="wall.mp4") as caught:
        frames = model.analyze(faceless_video)
    assert caught[0].filename == __file__
    assert frames.status.tolist() == ["no_face"] * 10
    assert femap.episodes(frames).empty
    pyplot.close(femap.plot_timeline(frames))


def test_rows_of_a_calibration_video_come_with_a_warning(model, by_expression):
    with pytest.warns(femap.RecordingWarning, match="do not test it"):
        model.analyze(by_expression["happiness"])


def test_bad_input_names_its_file_and_leaves_no_faces_behind(
    model, by_expression, faceless_video, tmp_path, monkeypatch
):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    (text := tmp_path / "notes.mp4").write_text("no video")
    rest = by_expression["neutral"]
    for recordings, cause in [
        ({"neutral": rest, "happiness": "absent.mp4"}, "absent.mp4"),
        ({"neutral": rest, "happiness": text}, "notes.mp4"),
        ({"neutral": rest, "happiness": faceless_video}, "wall.mp4: No face"),
        ({"neutral": rest, "happiness": rest}, "the same as"),
        ({"neutral": rest}, "Only one category"),
        ({"neutral": 3}, "path of a file"),
        ({}, "no calibration recording"),
        ([{"subject": "a", "file": rest}, {"subject": "b", "file": rest}], "one of: a, b"),
        ([{"film": rest}], "no column “file”"),
    ]:
        with pytest.raises(femap.InputError, match=cause):
            femap.calibrate(recordings)
    for arguments, cause in [
        ((text,), "notes.mp4"),
        ((tmp_path,), "directory"),
        ((rest, "x"), "svm"),
    ]:
        with pytest.raises(femap.InputError, match=cause):
            model.analyze(*arguments)
    assert not list(scratch.iterdir())


def test_relabelling_gives_a_new_model_and_can_be_taken_back(model, visit_video, tmp_path):
    changed = model.relabel({"happiness": "Pain", "surprise": None})
    assert (sorted(changed.labels), len(model.labels)) == (["Pain", "neutral"], 3)
    assert femap.episodes(changed.analyze(visit_video)).label[0] == "Pain"
    labels = dict(zip(model.categories.name, model.categories.label, strict=True))
    pd.testing.assert_frame_equal(
        changed.relabel(labels).analyze(visit_video), model.analyze(visit_video)
    )
    with pytest.raises(femap.InputError, match="no category or label anger"):
        model.relabel({"anger": "fear"})

    changed.save(tmp_path / "p01.femap")
    loaded = femap.load(tmp_path / "p01.femap").relabel(labels)
    pd.testing.assert_frame_equal(loaded.analyze(visit_video), model.analyze(visit_video))
    renamed = loaded.relabel({"happiness": "smile"})
    assert renamed.recognisers.femap is loaded.recognisers.femap
    assert femap.episodes(renamed.analyze(visit_video)).label.tolist() == ["smile", "surprise"]


def test_a_long_calibration_is_held_in_part(by_expression, visit_video, monkeypatch):
    monkeypatch.setattr(held_calibration, "MAX_FRAMES", 60)
    names = ("neutral", "happiness", "fear")
    model = femap.calibrate({name: by_expression[name] for name in names})
    assert len(model.held.calibration()) == 60
    merged = model.relabel({"fear": "happiness"})
    assert merged.categories.frames.tolist() == model.categories.frames.tolist()
    assert femap.episodes(merged.analyze(visit_video)).label[0] == "happiness"


def test_a_later_version_learns_again_from_the_faces_in_a_file(
    model, visit_video, tmp_path, monkeypatch, capsys
):
    before = model.analyze(visit_video)
    model.save(tmp_path / "p01.femap")
    for stage, version in VERSIONS.items():
        monkeypatch.setitem(VERSIONS, stage, version + 1)
    loaded = femap.load(tmp_path / "p01.femap")
    assert "trained again" in capsys.readouterr().err
    pd.testing.assert_frame_equal(loaded.categories, model.categories)
    after = loaded.analyze(visit_video)
    assert (after.label == before.label).mean() > 0.9
    assert (after.status == before.status).mean() > 0.9
    assert (after.au12 - before.au12).abs().max() < 0.1


def test_the_plots_name_the_labels(model, visit_video):
    figures = [model.plot_map(), model.plot_map("faces")]
    figures.append(femap.plot_timeline(model.analyze(visit_video)))
    for figure in figures:
        legend = " ".join(text.get_text() for text in figure.legends[0].texts)
        assert all(label in legend for label in model.labels)
        figure.savefig(io.BytesIO(), dpi=30)
        pyplot.close(figure)


def test_a_saved_model_gives_the_same_rows_and_says_that_it_holds_a_face(
    model, visit_video, tmp_path, capsys
):
    model.save(tmp_path / "p01.femap")
    assert "pictures of the person's face" in capsys.readouterr().err
    loaded = femap.load(tmp_path / "p01.femap")
    for method in ("femap", "svm", "gpso"):
        before, after = (each.analyze(visit_video, method) for each in (model, loaded))
        pd.testing.assert_frame_equal(before, after, check_exact=True)


def repacked(data, change):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    described = json.loads(members["model.json"])
    change(described, members)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in (members | {"model.json": json.dumps(described)}).items():
            archive.writestr(name, content)
    return buffer.getvalue()


def with_features(number):
    return lambda data: repacked(data, lambda said, _: said["versions"].update(features=number))


def with_shape(shape, dtype="<f8"):
    header = {"descr": dtype, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(array := io.BytesIO(), header)
    return lambda data: repacked(data, lambda _, all_: all_.update({"x.npy": array.getvalue()}))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[: len(data) // 2], "cut off or damaged"),
        (lambda data: data[:5000] + bytes(64) + data[5064:], "cut off or damaged"),
        (lambda data: repacked(data, lambda _, all_: all_.pop("labels.npy")), "damaged"),
        (lambda data: b"", "not a FEMap model"),
        (lambda data: b"subject,file\n", "not a FEMap model"),
        (lambda data: repacked(data, lambda said, _: said.clear()), "not a FEMap model"),
        (lambda data: repacked(data, lambda said, _: said.update(format=99)), "newer"),
        (with_features(VERSIONS["features"] + 1), "newer"),
        (with_shape((10**30,)), "damaged"),
        (with_shape((0, 10**30)), "damaged"),
        (with_shape((10**12,), "|S0"), "damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused(model, tmp_path, spoil, cause):
    (path := tmp_path / "p01.femap").write_bytes(spoil(model.to_bytes()))
    with pytest.raises(femap.InputError, match=f"p01.femap: .*{cause}"):
        femap.load(path)


@pytest.mark.parametrize(
    ("name", "megabytes", "stated_size"),
    [
        ("model.json", 285, None),
        ("model.json", 7, None),
        ("model.json", 120, 100),
        ("images.npy", 120, None),
    ],
)
def test_a_small_file_that_unpacks_to_much_is_refused_in_little_memory(
    tmp_path, name, megabytes, stated_size
):
    path, load = tmp_path / "p01.femap", femap.load
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        if name != "model.json":
            archive.writestr("model.json", "{}")
        with archive.open(name, "w") as member:
            member.writelines([b"[", *[b"[], " * 250_000] * megabytes, b"0]"])
        if stated_size:
            archive.getinfo(name).file_size = stated_size
    tracemalloc.start()
    try:
        with pytest.raises(femap.InputError, match="damaged" if stated_size else "far more"):
            load(path)
        assert tracemalloc.get_traced_memory()[1] < 30 * 10**6
    finally:
        tracemalloc.stop()


def test_a_model_replaces_only_a_model(model, tmp_path):
    (video := tmp_path / "visit.mp4").write_text("precious")
    with pytest.raises(femap.InputError, match="not a model"):
        model.save(video)
    assert video.read_text() == "precious"
    for _ in range(2):
        model.save(path := tmp_path / "p01")
    assert path.stat().st_mode & 0o777 == 0o600


KILLED_CALIBRATION = """
import os, sys, femap, femap.discovery
femap.discovery.load_calibration = lambda segments: os.kill(os.getpid(), 9)  # all faces are read
femap.calibrate({"neutral": sys.argv[1]})
"""


def test_a_killed_calibration_leaves_no_faces(by_expression, face_weights, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-c", KILLED_CALIBRATION, by_expression["neutral"]]
    run = subprocess.run(command, capture_output=True)
    assert run.returncode == -9, run.stderr
    assert list(tmp_path.iterdir()) == []
