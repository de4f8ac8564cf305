"""The methods paragraph of an export."""

from collections.abc import Iterable
from importlib.metadata import version

from flask import render_template

from webapp.labelling.rating import agreements
from webapp.labelling.service import current_tree
from webapp.studies.models import Study
from webapp.subjects.service import subjects_of
from webapp.training.models import Model

LIBRARIES = ("numpy", "scikit-learn", "opencv-python-headless", "av")


def methods_text(study: Study, models: list[Model]) -> str:
    trees = filter(None, map(current_tree, subjects_of(study)))
    categories = [category for tree in trees for category in tree.kept]
    return render_template(
        "workflows/methods.txt",
        models=models,
        settings={model.preset: model.settings for model in models},
        accepted=sum(c.label is not None and c.label == c.suggestion for c in categories),
        categories=len(categories),
        agreements=[a for a in agreements(categories) if a.kappa is not None and all(a.raters)],
        spread=_spread,
        libraries={name: version(name) for name in LIBRARIES},
    )


def _spread(numbers: Iterable[int]) -> str:
    ordered = sorted(set(numbers))
    return f"{ordered[0]} to {ordered[-1]}" if ordered[1:] else str(ordered[0])
