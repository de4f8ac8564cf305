"""Labelling the categories of the `interviews` as a person would, however many there are."""

from statistics import mode

SHOWN = ["neutral", "happiness", "neutral", "surprise", "neutral", "happiness", "neutral"]
SECONDS_EACH = 2


def shown_at(seconds):
    """Return what an interview shows at most of these times."""
    return mode(SHOWN[int(second // SECONDS_EACH)] for second in seconds)


def true_labels(found):
    """Return a label for each category that `femap.discover` found in interviews."""
    frames = found.frames[found.frames.recording.str.contains("interview")]
    return frames.groupby("category").time_s.agg(shown_at).to_dict()
