from dataclasses import replace

import numpy as np
import pytest

from engine.calibration import Calibration, CalibrationSegment
from engine.categories import find_categories, split_category
from engine.errors import InputError
from engine.features.pca import find_blinks
from engine.labels import BASIC_LABELS
from engine.presets import PRESETS

DEFAULT = PRESETS["default"]
both_presets = pytest.mark.parametrize("preset", PRESETS.values(), ids=list(PRESETS))


def nodes(node):
    yield node
    for child in node.children or ():
        yield from nodes(child)


def categories(segments, preset=DEFAULT):
    return list(find_categories(Calibration(segments), preset, seed=0)[1].leaves())


def suggestions(leaves):
    return {leaf.suggestion for leaf in leaves}


@pytest.fixture(scope="module")
def found(drawn):
    return find_categories(drawn, DEFAULT, seed=0)


def test_every_expression_is_suggested(found):
    leaves = list(found[1].leaves())
    assert suggestions(leaves) == set(BASIC_LABELS)
    assert len(leaves) <= 12


def test_every_node_describes_its_own_frames(drawn, found):
    space, root = found
    assert 0.7 * len(drawn) < len(set(root.frames)) < len(drawn)  # ramps are in no category
    for node in nodes(root):
        assert node.weights.shape == (5, space.axes.shape[1])
        assert node.counts.sum() == len(node.frames)
        assert (np.abs(node.correlations) <= 1).tolist() == [True] * 4
        assert len(set(node.examples) & set(node.frames)) == min(8, len(node.frames))
        assert [shares.sum() for _, shares in node.recipes] == pytest.approx([1] * 5)
        assert all(set(frames) <= set(node.frames) for frames, _ in node.recipes)
        if node.children:
            shared_out = np.concatenate([child.frames for child in node.children])
            assert sorted(shared_out) == node.frames.tolist()


def test_a_seed_gives_one_tree(drawn, found):
    told = []
    _, again = find_categories(drawn, DEFAULT, seed=0, progress=told.append)
    for one, other in zip(nodes(found[1]), nodes(again), strict=True):
        np.testing.assert_array_equal(one.frames, other.frames)
        np.testing.assert_array_equal(one.weights, other.weights)
    assert told == sorted(told)
    assert told[-1] == 1


def test_blinks_make_no_category_and_no_picture(drawn, found):
    blinks = find_blinks(drawn)
    assert blinks.any()
    for leaf in found[1].leaves():
        assert blinks[leaf.frames].mean() < 0.25
        assert not any(blinks[frames].any() for frames, _ in leaf.recipes)


@both_presets
@pytest.mark.parametrize("expression", ["happiness", None])
@pytest.mark.parametrize("length", [1, 30])
def test_a_frozen_face_is_one_category(drawn_visit, preset, expression, length):
    frozen = replace(drawn_visit["happiness"].take([0] * length), ticks=np.arange(length))
    (leaf,) = categories([CalibrationSegment(frozen, expression, "alternating", "frozen")], preset)
    assert leaf.suggestion == expression
    assert np.isfinite(leaf.weights).all()
    assert np.isfinite(leaf.correlations).all()


@pytest.mark.parametrize(
    ("preset", "expression"), [("default", "neutral"), ("default", None), ("paper", "neutral")]
)
def test_a_neutral_recording_is_one_category(drawn, preset, expression):
    assert (
        len(categories([replace(drawn.segments[0], expression=expression)], PRESETS[preset])) == 1
    )


def test_an_unnamed_expression_gets_a_category_with_no_suggestion(drawn):
    segments = [
        replace(each, expression=None) if each.expression == "anger" else each
        for each in drawn.segments
    ]
    assert suggestions(categories(segments)) == set(BASIC_LABELS) - {"anger"} | {None}


def test_names_that_look_the_same_are_each_suggested(drawn):
    neutral = drawn.segments[0]
    twin = CalibrationSegment(neutral.faces.take(slice(10)), "pain", "held", "twin")
    assert suggestions(categories([neutral, twin])) == {"neutral", "pain"}


@pytest.mark.parametrize("label", ["pain", "neutral"])
def test_a_short_segment_can_be_added_under_a_label(drawn, drawn_visit, label):
    segments = [each for each in drawn.segments if each.expression != "sadness"]
    added = CalibrationSegment(drawn_visit["sadness"], label, "held", "visit")
    first = sum(len(each.faces) for each in segments)

    leaves = categories([*segments, added])

    assert suggestions(leaf for leaf in leaves if leaf.frames[-1] >= first) == {label}


def test_splitting_merged_expressions_parts_them_again(drawn, found):
    space, root = found
    wanted = {"happiness", "surprise"}
    frames = np.concatenate([leaf.frames for leaf in root.leaves() if leaf.suggestion in wanted])

    halves = split_category(drawn, space, frames, DEFAULT, seed=0)

    assert suggestions(halves) == wanted
    assert sorted(np.concatenate([half.frames for half in halves])) == sorted(frames)


@pytest.mark.parametrize(("length", "cause"), [(1, "one frame"), (12, "look the same")])
def test_what_cannot_be_split_is_refused(drawn, length, cause):
    frozen = Calibration(
        [CalibrationSegment(drawn.segments[0].faces.take([0] * length), None, "held", "x")]
    )
    space, root = find_categories(frozen, DEFAULT, seed=0)
    with pytest.raises(InputError, match=cause):
        split_category(frozen, space, root.frames, DEFAULT, seed=0)


def test_unnamed_stills_are_sorted_by_expression(drawn_visit):
    stills = [(label, faces.take([i])) for label, faces in drawn_visit.items() for i in (0, -1)]
    leaves = categories(
        [CalibrationSegment(still, None, "held", str(n)) for n, (_, still) in enumerate(stills)]
    )
    assert all(len({stills[frame][0] for frame in leaf.frames}) == 1 for leaf in leaves)
