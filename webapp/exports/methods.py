"""The methods paragraph of an export."""

from collections.abc import Iterable
from importlib.metadata import version

from flask import render_template

from engine import archive
from webapp.database import db
from webapp.labelling.service import current_tree
from webapp.raters.service import agreements
from webapp.results.service import consenting_subjects
from webapp.studies.models import Study
from webapp.training.models import StoredModel

LIBRARIES = ("numpy", "scikit-learn", "opencv-python-headless", "av")


def methods_text(study: Study, models: list[StoredModel]) -> str:
    trees = filter(None, map(current_tree, consenting_subjects(study)))
    categories = [category for tree in trees for category in tree.kept]
    return render_template(
        "exports/methods.txt",
        models=models,
        settings={model.preset: model.settings for model in models},
        accepted=sum(c.label is not None and c.label == c.suggestion for c in categories),
        categories=len(categories),
        agreements=agreements(categories),
        penalties={
            preset: [share for m in models if m.preset == preset for share in _penalties_reached(m)]
            for preset in {model.preset for model in models}
        },
        spread=_spread,
        libraries={name: version(name) for name in LIBRARIES},
    )


def _penalties_reached(model: StoredModel) -> list[float]:
    """For each of its SVM's machines, the share of the requested C that the solver reached."""
    arrays = archive.unpack(model.arrays, "svm.options", "svm.final.penalties")
    db.session.expire(model, ["arrays"])  # or all the study's would be held at once
    return (arrays["svm.final.penalties"] / arrays["svm.options"][1]).tolist()


def _spread(numbers: Iterable[int]) -> str:
    ordered = sorted(set(numbers))
    return f"{ordered[0]} to {ordered[-1]}" if ordered[1:] else str(ordered[0])
