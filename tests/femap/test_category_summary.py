import numpy as np

from femap.category_summary import MAX_EXAMPLE_TICKS, MAX_EXAMPLES, Example, summarize_category


def summary(ticks_by_segment, recordings, typical):
    segments = np.repeat(np.arange(len(recordings)), list(map(len, ticks_by_segment)))
    return summarize_category(recordings, segments, np.concatenate(ticks_by_segment), typical)


def test_a_flicker_ends_no_episode_and_a_stray_frame_makes_none():
    found = summary([[0, 1, 2, 5, 6, 20, 30, 31, 32]], ["a"], [("a", 20), ("a", 5), ("a", 1)])
    assert (found.seconds, found.episodes) == (0.9, 2)
    assert found.examples == [Example("a", 0, 7, 5), Example("a", 20, 21, 20)]


def test_an_episode_spans_segments_but_not_recordings():
    ticks = [[0, 1, 2], [3, 4, 5]]
    assert summary(ticks, ["a", "a"], []).episodes == 1
    assert summary(ticks, ["a", "b"], []).episodes == 2


def test_a_long_episode_gives_a_few_short_examples_from_all_over_it():
    typical = [("a", tick) for tick in (101, 105, *range(200, 900, 100), 999)]
    examples = summary([np.arange(100, 1000)], ["a"], typical).examples
    assert len(examples) == MAX_EXAMPLES
    assert {each.end - each.start for each in examples} == {MAX_EXAMPLE_TICKS}
    assert all(100 <= each.start <= each.tick < each.end <= 1000 for each in examples)
    assert examples[-1].start - examples[0].end > 450


def test_stills_are_examples_though_they_are_no_episodes():
    found = summary([[0], [0]], ["a", "b"], [("a", 0), ("b", 0)])
    assert (found.episodes, [each.recording for each in found.examples]) == (0, ["a", "b"])
