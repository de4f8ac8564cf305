"""The versions of the code that gives stored data its meaning.

Raise a number with any change that makes its stage give other values; a test fails until then.
What an older version stored is made again, and never mixed with newer data. Before raising
that of the reading, keep the doubts so far in a migration, as 0016 does.
"""

from collections.abc import Mapping

VERSIONS = {
    "reading": 2,  # from a video to aligned faces, and what tells one person from another
    "features": 3,  # from aligned faces to the vectors that categories and models are learnt on
    "model": 3,  # from features to a model's arrays, and from those to predictions
    "measures": 4,  # from aligned faces to action units, gaze and the like, and a person's rest
    "results": 4,  # from frames and events to trials, time courses, shares of time and summaries
}

# The stages that each stored thing depends on.
CATEGORIES = ("reading", "features")
RECOGNISERS = ("reading", "features", "model")
MEASUREMENTS = ("reading", "measures")


def is_current(made_by: Mapping[str, int], stages: tuple[str, ...]) -> bool:
    """Return whether each of `stages` still has the version that `made_by` records."""
    return all(made_by[stage] == VERSIONS[stage] for stage in stages)
