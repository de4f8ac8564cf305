"""Describe a person's categories by their action units, and suggest labels for them."""

from collections.abc import Sequence
from typing import NamedTuple

from engine.calibration import Calibration
from engine.features.sampling import spread
from engine.measures.action_units import default_read_out
from engine.measures.expressions import name_categories
from engine.measures.rest import Rest, split_rest
from engine.types import IntArray

SAMPLE = 100
"""Frames of a category whose units are read."""


class Description(NamedTuple):
    """What a category shows.

    Attributes:
        units: in plain words, such as "cheeks and lip corners up".
        suggestion: a basic label, where the units clearly match one.
    """

    units: str
    suggestion: str | None


def describe_categories(
    calibration: Calibration, categories: Sequence[IntArray], rest: Rest | None = None
) -> list[Description]:
    """Describe all of a calibration's categories, each given by its frames.

    Without a `rest`, it is sought among them.
    """
    samples = [calibration.faces(spread(frames, SAMPLE)) for frames in categories]
    scores = [default_read_out().read(faces).units for faces in samples]
    named = name_categories(scores, None if rest is None else split_rest(rest)[0])
    return [
        Description(each[1], each[0]) if each else Description("no clear movement", None)
        for each in named
    ]
