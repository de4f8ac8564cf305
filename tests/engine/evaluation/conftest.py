import pytest

from engine.categories import find_categories
from engine.evaluation import Labelling, TrainingInputs
from engine.presets import PRESETS


@pytest.fixture(scope="session")
def recipe_of():
    """Labels each category by its suggestion, or as `decisions` says for that suggestion."""

    def inputs(calibration, **decisions):
        _, root = find_categories(calibration, PRESETS["default"], 0)
        kept = [
            (leaf.frames, label, leaf.suggestion)
            for leaf in root.leaves()
            if (label := decisions.get(leaf.suggestion, leaf.suggestion))
        ]
        labels = sorted({label for _, label, _ in kept})
        labelling = Labelling.of(
            labels, len(calibration), kept, [leaf.frames for leaf in root.leaves()]
        )
        return TrainingInputs(calibration, labelling, PRESETS["default"], 0)

    return inputs
