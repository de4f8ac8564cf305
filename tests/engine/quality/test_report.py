from dataclasses import replace

import numpy as np
import pytest

from engine.archive import pack, unpack
from engine.face.faces import Faces
from engine.quality import Quality, QualityMeter, findings
from femap.drawing import write_video
from tests.support.following import read_subject


def measure(*batches, ticks=None, size=(320, 240)):
    meter = QualityMeter()
    for faces in batches:
        meter.add(faces)
    quality = meter.finish(ticks or int(batches[-1].ticks[-1]) + 1, *size)
    return Quality.from_arrays(unpack(pack(quality.to_arrays())))


def faults(quality, expression=None, pattern="alternating", neutral=None):
    report = findings(quality, expression, pattern, neutral)
    return {finding.topic: finding.text for finding in report if not finding.ok}


def in_a_row(faces):
    return replace(faces, ticks=np.arange(len(faces)))


@pytest.fixture(scope="module")
def film(tmp_path_factory, face_weights):
    def film(script):
        path = tmp_path_factory.mktemp("quality") / "file"
        write_video(path, script, person=1)
        return read_subject(path, face_weights)[1].aligned

    return film


@pytest.fixture(scope="module")
def rest(film):
    return film([("neutral", 7.5)])  # long enough for a blink


@pytest.fixture(scope="module")
def anger(film):
    return film([("neutral", 0.6), *[("anger", 1.2), ("neutral", 0.8)] * 3])


def test_a_good_take_has_no_fault_and_its_repetitions_are_counted(anger):
    report = findings(measure(anger), "anger", "alternating", None)
    assert all(finding.ok for finding in report)
    assert report[-1].text == "The face leaves rest about 3 times."


def test_blinks_and_sway_are_no_expression(rest):
    assert faults(measure(rest), "neutral", "held") == {}
    assert "anger does not show" in faults(measure(rest), "anger")["Expression"]


def test_a_trembling_mesh_is_no_expression(rest):
    noise = np.random.default_rng(0).normal(0, 0.6, rest.points.shape)
    noisy = measure(replace(rest, points=rest.points + noise))
    assert "noise" in faults(noisy, "anger")["Expression"]


def test_a_frozen_expression_should_be_marked_as_held(anger, rest):
    frozen = measure(in_a_row(anger.take([12] * 30)))
    assert "never leaves rest" in faults(frozen, "anger")["Expression"]
    assert "as held" in faults(frozen, "anger", neutral=measure(rest))["Expression"]


def test_a_neutral_take_must_stay_still(film):
    smiled = measure(film([("neutral", 1), ("happiness", 1), ("neutral", 1)]))
    assert "leaves rest once" in faults(smiled, "neutral", "held")["Expression"]


@pytest.mark.parametrize("length", [1, 7])
def test_a_held_expression_or_a_still_is_compared_with_neutral(anger, rest, length):
    neutral = measure(rest)
    shown, missing = (measure(in_a_row(f.take(slice(10, 10 + length)))) for f in (anger, rest))
    assert faults(shown, "anger", "held", neutral) == {}
    assert "does not show" in faults(missing, "anger", "held", neutral)["Expression"]
    assert "no neutral recording" in findings(shown, "anger", "held", None)[-1].text


def test_no_face():
    assert list(faults(measure(ticks=30), "anger")) == ["Face found"]


def test_gaps_are_found_across_batches_and_at_the_end(rest):
    found = faults(measure(rest.take(slice(20)), rest.take(slice(50, None)), ticks=85))
    assert "53%" in found["Face found"]
    assert "twice, the longest for 3.0 s from 2.0 s" in found["Gaps"]


@pytest.mark.parametrize(
    ("width", "size", "small"),
    [(60, (320, 240), True), (100, (1080, 1920), True), (300, (3840, 2160), False)],
)
def test_size_is_judged_by_pixels_and_share(rest, width, size, small):
    quality = measure(replace(rest, widths=np.full(len(rest), width)), size=size)
    assert ("Face size" in faults(quality)) == small


@pytest.mark.parametrize(
    ("gain", "offset", "words"),
    [
        (0.2, 0, "dark"),
        (4, 0, "pure white"),
        (0.15, 140, "washed out"),
        (np.linspace(0, 1.2, 96), 0, "One side"),
        (np.repeat([1, 1, 0.5], 25)[:, None, None], 0, "steady"),
    ],
)
def test_bad_light_is_named(rest, gain, offset, words):
    images = (rest.images.astype(float) * gain + offset).clip(0, 255).astype(np.uint8)
    assert words in faults(measure(replace(rest, images=images)))["Light"]


def test_turned_and_covered_faces_are_told_apart(rest):
    pose = rest.pose.copy()
    pose[:15, 0] = 50
    found = faults(measure(replace(rest, pose=pose, usable=rest.ticks >= 45)))
    assert "20%" in found["Head turn"]
    assert "40%" in found["Face covered"]
    hidden = measure(replace(rest, usable=rest.ticks < 0))
    assert "No frame shows" in faults(hidden, "anger", "held", hidden)["Expression"]


def test_a_long_recording_is_counted_whole_however_it_is_batched(anger):
    long = in_a_row(Faces.concatenate([anger] * 30))
    whole = measure(long)
    batched = measure(*(long.take(slice(i, i + 77)) for i in range(0, len(long), 77)))
    assert whole.repetitions == pytest.approx(90, abs=3)
    for name, array in whole.to_arrays().items():
        np.testing.assert_allclose(batched.to_arrays()[name], array, rtol=1e-4, atol=1e-4)
    assert len(pack(whole.to_arrays())) < 10_000


@pytest.mark.parametrize(
    ("name", "topics"),
    [
        ("awkward/distant.mp4", ["Face size"]),
        ("awkward/frozen.mp4", ["Expression"]),
        ("awkward/gap.mp4", ["Face found", "Gaps"]),
        ("posed/p04/neutral.mp4", ["Expression"]),
        ("posed/p04/sadness.mp4", []),
        ("takes/contempt.mov", []),
    ],
)
def test_recordings_with_known_answers(test_data, face_weights, name, topics):
    reader, faces = read_subject(test_data / name, face_weights)
    batches = [faces.aligned] if faces else []
    quality = measure(*batches, ticks=reader.ticks, size=reader.size)
    assert list(faults(quality, "sadness")) == topics


def test_a_held_recording_that_returns_to_rest_again_and_again(anger, rest):
    for neutral in (None, measure(rest)):
        found = faults(measure(anger), "anger", "held", neutral)
        assert "mark the recording as alternating" in found["Expression"]
    assert faults(measure(anger.take(slice(18))), "anger", "held") == {}


def test_a_file_with_hardly_a_picture_is_no_good_take(anger):
    meter = QualityMeter()
    meter.add(anger.take([0]))
    found = faults(meter.finish(120, 320, 240, [(1, 120)]), "neutral", "held")
    assert found == {"Face found": "The file has a picture for only 0.1 of 12.0 s."}
