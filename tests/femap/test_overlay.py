import re
import shutil

import av
import cv2
import numpy as np
import pytest
from click.testing import CliRunner

import femap
from engine.face.reader import FaceReader
from engine.video.encoder import write_mp4
from femap.labels import BASIC_COLOURS
from femap.lettering import can_write, write
from femap.overlay_canvas import NOTICE, OverlayCanvas
from femap.reading import read_faces, same_person
from tests.engine.face.scenes import scene, still
from tests.support.manual import run_examples
from webapp.cli import main

UNWRITABLE = "\U0010fffd\u0378smile"  # no font has a letter that Unicode has not assigned


def decoded(path):
    with av.open(str(path)) as container:
        (stream,) = container.streams
        assert (stream.codec_context.name, stream.codec_context.pix_fmt) == ("h264", "yuv420p")
        frames = list(container.decode(stream))
    return [frame.time for frame in frames], [f.to_ndarray(format="bgr24") for f in frames]


def film(path, frames, stamps=None, rate=10):
    write_mp4(
        path,
        zip(stamps or range(len(frames)), frames, strict=True),
        frames[0].shape[1::-1],
        rate,
        15,
    )
    return path


def place_of(label, image):
    """The middle of the pixels that have the label's colour, if there are enough for its tag."""
    colour = np.array(list(bytes.fromhex(BASIC_COLOURS[label][1:]))[::-1])
    rows, columns = np.nonzero(np.abs(image - colour).max(axis=2) < 12)
    return (np.median(columns), np.median(rows)) if len(rows) > 500 else None


@pytest.fixture
def drawn(monkeypatch):
    """For each frame that is drawn: its faces, its note, and the lanes."""
    calls, draw = [], OverlayCanvas.draw

    def spy(self, frame, picture, faces, note):
        calls.append((faces, note, self._lanes))
        return draw(self, frame, picture, faces, note)

    monkeypatch.setattr(OverlayCanvas, "draw", spy)
    return calls


@pytest.fixture(scope="module")
def smile(tmp_path_factory):
    return film(tmp_path_factory.mktemp("overlay") / "smile.mp4", [still("happiness")] * 4)


def test_the_mesh_sticks_to_a_moving_face_on_an_uneven_clock(model, tmp_path):
    stamps, places = [0, 33, 67, 150, 183, 400, 417, 600], [160, 170, 180, 190, 200, 190, 180, None]
    frames = [scene((0, x, 1, "happiness")) if x else scene() for x in places]
    source = film(tmp_path / "in.mp4", [np.rot90(f, 2).copy() for f in frames], stamps, 1000)
    with pytest.warns(femap.RecordingWarning, match="upside down"):
        femap.overlay(source, out := tmp_path / "out.mp4", model)
    times, images = decoded(out)
    assert times == pytest.approx(np.divide(stamps, 1000))
    for x, frame, image in zip(places[:5], frames, images, strict=False):
        is_line = (image[:300].min(axis=2) > 215) & (frame.min(axis=2) < 200)
        columns = np.flatnonzero(is_line[170:].any(axis=0))
        assert (columns[0] + columns[-1]) / 2 == pytest.approx(x, abs=3)
        assert place_of("happiness", image[:300])[0] == pytest.approx(x, abs=6)
    assert place_of("happiness", images[-1][:300]) is None
    assert out.stat().st_mode & 0o077 == 0
    assert {path.name for path in tmp_path.iterdir()} == {"in.mp4", "out.mp4"}


def test_the_manuals_examples_show_the_labels_and_values_of_the_tables(
    model, visit_video, drawn, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    shutil.copy(visit_video, "visit2.mp4")
    model.save("p01.femap")
    run_examples("docs/overlay.md")
    assert capsys.readouterr().err.count(NOTICE) == 2
    frames, (_, *lanes) = model.analyze(visit_video), drawn[0][2]
    assert [faces[0].caption.text for faces, *_ in drawn[:60]] == frames.label.tolist()
    assert [lane.column.name for lane in lanes] == ["intensity", "au12", "blink"]
    for lane in lanes:
        assert lane.values == pytest.approx(frames[lane.column.name].to_numpy(float), abs=1e-3)
    assert drawn[80][0][0].caption.text == femap.measure(visit_video).expression[20]


def test_a_gap_is_dark_and_keeps_the_clock(drawn, tmp_path):
    stamps = [*range(8), *range(40, 48)]
    cut = film(tmp_path / "cut.mp4", [still()] * len(stamps), stamps)
    with pytest.warns(femap.RecordingWarning, match="gap"):
        femap.overlay(cut, out := tmp_path / "out.mp4", tracks=[])
    times = decoded(out)[0]
    assert times[-8:] == pytest.approx(np.arange(40, 48) / 10)
    assert max(np.diff(times)) < 0.25
    assert {(len(faces), note) for faces, note, _ in drawn[8:-8]} == {(0, "no picture")}
    assert (len(drawn[0][0]), len(drawn[-1][0])) == (1, 1)


def test_all_faces_are_numbered_and_only_the_models_person_gets_its_label(model, drawn, tmp_path):
    both = film(tmp_path / "two.mp4", [scene((1, 160, 1), (0, 460, 0.9, "surprise"))] * 3)
    femap.overlay(both, tmp_path / "out.mp4", model, ["intensity", "yaw"], all_faces=True)
    faces, _, lanes = drawn[-1]
    assert [round(640 * face.points[:, 0].mean(), -1) for face in faces] == [160, 460]
    assert faces[1].caption.text == "face 1: surprise"
    names = [(lane.title[0], lane.column.name) for lane in lanes]
    assert names == [
        ("0", "expression"),
        ("0", "yaw"),
        ("1", "label"),
        ("1", "intensity"),
        ("1", "yaw"),
    ]


def test_a_stranger_is_doubted_until_confirmed_even_in_a_still_of_odd_size(model, drawn, tmp_path):
    cv2.imwrite(str(photo := tmp_path / "photo.png"), still("happiness", 1)[:239, 50:267])
    with pytest.warns(femap.RecordingWarning, match="right person"):
        femap.overlay(photo, out := tmp_path / "out.mp4", model)
    femap.overlay(photo, out, model, confirmed=True)
    assert ["doubted" in faces[0].caption.text for faces, *_ in drawn] == [True, False]
    assert len(decoded(out)[0]) == 1


def test_a_label_in_any_script_is_drawn_or_gets_a_stand_in(model, smile, drawn, tmp_path):
    for text in ("Улыбка", "ειρωνεία", "a" * 200):
        write(picture := np.zeros((20, 60, 3), np.uint8), text, -3, 10, 14, (255, 255, 255))
        assert can_write(text)
        assert picture.max() > 200
    renamed = model.relabel({"happiness": "smile"})
    renamed.recognisers.labels[1] = UNWRITABLE
    with pytest.warns(femap.RecordingWarning, match="as label 2"):
        femap.overlay(smile, tmp_path / "out.mp4", renamed, [f"intensity_{UNWRITABLE}"])
    assert (drawn[0][0][0].caption.text, drawn[0][2][1].title) == ("label 2", "label 2")


def test_an_earlier_readings_person_is_found_at_another_rate(face_weights, tmp_path):
    alone, both = scene((1, 460, 1)), scene((0, 160, 0.9), (1, 460, 1))
    cut_to_another = scene((2, 160, 0.9))
    frames = [alone] * 3 + [both] * 18 + [cut_to_another] * 6
    video = film(tmp_path / "two.mp4", frames, rate=30)
    with FaceReader(video, face_weights, rate="native") as reader:
        reader.read()
        known = reader.people[1].likeness
        earlier = read_faces(video, face_weights, lambda _: None, lambda _: None, known=known)
        found = same_person(reader, earlier.measurements)
    assert [(track.start, track.end) for track in found.tracks] == [(3, 21)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in.mp4 in.mp4", "one of the inputs"),
        ("in.mp4 link.mp4", "one of the inputs"),
        ("in.mp4 other.mp4", "no earlier overlay"),
        ("in.mp4 out.avi", r"end in \.mp4"),
        ("in.mp4 nowhere/out.mp4", "cannot be written"),
        ("missing.mp4 out.mp4", "missing.mp4.*cannot be read"),
        ("in.mp4 out.mp4 --tracks AU12", "Did you mean au12"),
        ("in.mp4 out.mp4 --tracks intensity", "needs a model"),
        ("in.mp4 out.mp4 --model other.mp4", "other.mp4"),
    ],
)
def test_the_command_names_a_bad_input_and_touches_no_file(
    smile, tmp_path, monkeypatch, arguments, cause
):
    monkeypatch.chdir(tmp_path)
    for name in ("in.mp4", "other.mp4"):
        shutil.copy(smile, name)
    (tmp_path / "link.mp4").symlink_to("in.mp4")
    run = CliRunner().invoke(main, ["overlay", *arguments.split()])
    assert run.exit_code == 1
    assert re.search(cause, run.stderr), run.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [smile.read_bytes()] * 3


def test_an_interrupted_run_leaves_the_earlier_overlay(smile, tmp_path, monkeypatch):
    arguments = ["overlay", str(smile), str(out := tmp_path / "out.mp4"), "--tracks", "none"]
    assert NOTICE in CliRunner().invoke(main, [*arguments, "--rest", "auto"]).stderr
    before = out.read_bytes()

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(OverlayCanvas, "draw", interrupt)
    assert "Aborted" in CliRunner().invoke(main, arguments).stderr
    assert [(path, path.read_bytes()) for path in tmp_path.iterdir()] == [(out, before)]
