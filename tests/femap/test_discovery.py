"""Finding a person's expressions in videos that nobody has named."""

import gc
import shutil
import tempfile

import pandas as pd
import psutil
import pytest
from matplotlib import pyplot

import femap
from engine.categories.describing import describe_categories
from femap.drawing import write_video
from femap.manifest import calibration_files
from tests.support.discovering import shown_at, true_labels


@pytest.fixture(scope="module")
def found(interviews, face_weights):
    with femap.discover(interviews[1::-1], subject="p01") as found:
        yield found


def test_the_tables_agree_and_have_a_row_for_every_tick(found):
    categories, frames = found.categories, found.frames
    assert list(categories) == ["name", "seconds", "episodes", "units", "suggestion"]
    assert list(frames) == ["recording", "time_s", "category"]
    assert frames.recording.tolist() == ["interview2.mp4"] * 140 + ["interview1.mp4"] * 140
    assert frames.time_s.tolist() == [tick / 10 for tick in range(140)] * 2
    by_name = categories.set_index("name")
    assert (frames.category.value_counts() / 10).to_dict() == by_name.seconds.to_dict()
    labels = true_labels(found)
    smiles = by_name[by_name.index.map(labels) == "happiness"]
    assert 6 <= smiles.seconds.sum() <= 9
    assert smiles.episodes.sum() >= 4
    assert "lip corners" in smiles.units[smiles.seconds.idxmax()]
    assert set(found.examples.category) == set(categories.name)
    for category, recording, start, end in found.examples.itertuples(index=False):
        own = frames[(frames.recording == recording) & (frames.category == category)]
        assert own.time_s.between(start, end, inclusive="left").any()


def test_the_figure_has_five_large_faces_of_each_category_under_its_description(found):
    figure = found.plot()
    pyplot.close(figure)
    for axes, category in zip(figure.axes, found.categories.itertuples(), strict=True):
        assert axes.get_title("left").startswith(f"{category.name}: {category.seconds:.1f} s")
        assert axes.texts[0].get_text().replace("\n", " ") == category.units
        assert axes.images[0].get_array().shape == (208, 5 * 176, 3)
        assert axes.bbox.width > 5 * 150


def test_training_twice_gives_two_models_that_read_new_video(found, visit_video, tmp_path):
    labels = true_labels(found)
    whole = found.train(labels)
    assert femap.episodes(whole.analyze(visit_video)).label.tolist() == ["happiness", "surprise"]

    partial = found.train({name: label for name, label in labels.items() if label != "surprise"})
    partial.save(tmp_path / "p01.femap")
    loaded = femap.load(tmp_path / "p01.femap")
    assert (loaded.labels, loaded.subject) == (["neutral", "happiness"], "p01")
    listed = loaded.categories.set_index("name").label
    assert listed.index.tolist() == found.categories.name.tolist()
    assert {labels[name] for name in listed.index[listed.isna()]} == {"surprise"}
    assert loaded.relabel(listed.to_dict()).labels == loaded.labels
    pd.testing.assert_frame_equal(
        loaded.relabel(labels).analyze(visit_video), whole.analyze(visit_video)
    )


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ({"C1": "neutral", "C99": "smile"}, "no category C99. There are C1, C2"),
        ({"C1": "neutral"}, "two different labels"),
        ({"C1": "Happy", "C2": "happiness"}, "two different labels"),
        ({"C1": "Grin", "C2": "grin"}, "two different labels"),
        ({"C1": "neutral", "C2": float("nan")}, "two different labels"),
        ({"C1": "neutral", "C2": 2}, "label of C2 is 2"),
        ({"C1": "neutral", "C2": "ok"}, "name of a status"),
        (["neutral", "smile"], "as a dictionary"),
    ],
)
def test_labels_that_make_no_model_are_refused_in_words(found, labels, cause):
    with pytest.raises(femap.InputError, match=cause):
        found.train(labels)


def test_calibrating_is_discovering_and_accepting(model, by_expression):
    recordings = {name: by_expression[name] for name in model.labels}
    found = femap.discover(recordings, subject="p01")
    suggested = found.categories.set_index("name").suggestion
    assert found.train(suggested).to_bytes() == model.to_bytes()


def test_too_few_suggestions_point_to_discover(by_expression, visit_video, monkeypatch):
    with pytest.raises(femap.InputError, match=r"Only one category.*femap\.discover"):
        femap.calibrate([by_expression["neutral"]])

    def unclear(*arguments):
        return [each._replace(suggestion=None) for each in describe_categories(*arguments)]

    monkeypatch.setattr("femap.training.describe_categories", unclear)
    for function in (femap.calibrate, femap.evaluate):
        with pytest.raises(femap.InputError, match=r"none was suggested.*femap\.discover"):
            function(visit_video)


def test_posed_and_unposed_recordings_mix(interviews, by_expression):
    found = femap.discover({"pain": by_expression["disgust"], None: interviews[0]})
    assert "pain" in found.suggestions.values()
    assert set(true_labels(found).values()) == {"neutral", "happiness", "surprise"}


def test_a_stranger_has_rows_but_no_category_and_namesakes_are_told_apart(interviews, tmp_path):
    own, other = tmp_path / "a" / "talk.mp4", tmp_path / "b" / "talk.mp4"
    own.parent.mkdir(), other.parent.mkdir()
    shutil.copy(interviews[0], own)
    write_video(other, [("neutral", 1), ("happiness", 1)], person=1)
    with pytest.warns(femap.RecordingWarning, match="left out of training"):
        frames = femap.discover([own, other]).frames
    rows = frames.groupby("recording").category
    assert rows.size().to_dict() == {"a/talk.mp4": 140, "b/talk.mp4": 20}
    assert rows.count()["b/talk.mp4"] == 0
    assert shown_at(frames.time_s[frames.category == frames.category[70]]) == "surprise"


def test_one_file_is_a_recording_unless_it_is_a_manifest(interviews, tmp_path):
    def listed(recordings):
        return [(path, shows.expression) for path, shows in calibration_files(recordings, None)[1]]

    video = interviews[0]
    for plain in (video, str(video), [video], (str(video),), iter([video]), pd.Series([video])):
        assert listed(plain) == [(video, None)]
    for name in ("list.csv", "list"):
        (tmp_path / name).write_text(f"file,expression\n{video},fear")
        assert listed(tmp_path / name) == [(video, "fear")]
    (tmp_path / "wrong.csv").write_text(f"film\n{video}")
    for recordings, cause in [
        (tmp_path / "wrong.csv", "no column “file”"),
        (tmp_path / "absent.mp4", "absent.mp4"),
        ([video, {"file": video}], "give a dictionary"),
        ([], "no calibration recording"),
        (3, "a list of files"),
    ]:
        with pytest.raises(femap.InputError, match=cause):
            femap.discover(recordings)


def test_the_faces_have_no_name_on_disk_and_go_with_the_object(
    visit_video, face_weights, tmp_path, monkeypatch
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    femap.discover(visit_video).close()
    gc.collect()
    before = psutil.Process().num_fds()
    found = femap.discover(visit_video)
    assert (list(tmp_path.iterdir()), psutil.Process().num_fds()) == ([], before + 1)
    del found
    assert psutil.Process().num_fds() == before

    with femap.discover(visit_video) as found:
        labels = {"C1": "one", "C2": "another"}
        model = found.train(labels)
    assert len(found.frames) == 60
    assert sorted(model.relabel({"C1": "neutral"}).labels) == ["another", "neutral"]
    with pytest.raises(femap.InputError, match="closed"):
        found.train(labels)
