"""Opening a `.femap` file of this or any earlier version."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from engine import archive
from engine.face.likeness import SIZE
from engine.measures.rest import REST_SIZE
from engine.model import Recognisers
from engine.types import Arrays
from engine.versions import MEASUREMENTS, RECOGNISERS, is_current
from femap import model_file
from femap.files import as_path, naming
from femap.held_calibration import HeldCalibration
from femap.interactive import one_thread, progress_bar, tell, warn
from femap.model import Model, categories_by_images
from femap.reading import face_finder


def load(path: str | PathLike[str]) -> Model:
    """Load a `Model` from a `.femap` file, made by `Model.save`, `femap save` or the FEMap page.

    If an earlier version saved it, whatever is now computed differently is computed again, from the
    faces that the file holds. The file itself is not changed.
    """
    source = as_path(path)
    with naming(source), one_thread(), model_file.unpacked(source) as (contents, arrays):
        model, redone = _open(contents, arrays)
        model.map_picture()  # fails if the description does not fit the arrays
    if redone:
        tell(
            f"{source} comes from {contents['made_by']}, and was brought up to date from the faces "
            f"that it holds: {'; '.join(redone)}. Save it to keep that."
        )
        if not contents["calibration"] and not is_current(contents["versions"], RECOGNISERS):
            tell("It holds only five images of each category: calibrating again is more accurate.")
    if "rest" in arrays and model.rest is None:
        warn(f"{source}: It holds no neutral face to take its rest from. Calibrate again for one.")
    return model


def _open(contents: dict[str, Any], arrays: Arrays) -> tuple[Model, list[str]]:
    """Return the model, and a description of each thing that had to be computed again."""
    described, versions, redone = contents["model"], contents["versions"], []
    stale_faces = not is_current(versions, ("reading",))
    stale_recognisers = not is_current(versions, RECOGNISERS)
    stale_rest = "rest" in arrays and not is_current(versions, MEASUREMENTS)

    held, likeness = None, None
    if contents["calibration"]:
        held = HeldCalibration.from_stored(contents["calibration"], archive.part("held", arrays))
    with progress_bar("Reading the model's faces") as progress:
        if held and stale_faces:
            held, likeness = held.read_again(face_finder(), progress)
        elif not held and (stale_recognisers or stale_rest):
            labelled = categories_by_images(described["trained_categories"], arrays["images"])
            held, likeness = HeldCalibration.from_images(labelled, face_finder(), progress)

    if held and stale_recognisers:
        from femap.training import train_held  # slow to import

        labels = {c["name"]: c["label"] for c in described["trained_categories"]}
        model = train_held(held, None, labels, described["preset"], described["seed"])
        model = replace(model, subject=described["subject"], checksums=described["checksums"])
        redone.append("it was trained again on its labels, with a new map")
    else:
        model = Model(Recognisers.from_arrays(arrays), images=arrays["images"], **described)
        model = replace(model, held=held if contents["calibration"] else None)

    if stale_faces:
        redone.append("the person's likeness was taken again")
    elif "likeness" in arrays:
        likeness = arrays["likeness"].astype(np.float32).reshape(SIZE)

    rest = None
    if held and stale_rest:
        rest = held.rest()
        redone += ["the face at rest was measured again"] * (rest is not None)
    elif "rest" in arrays:
        rest = arrays["rest"].astype(np.float32).reshape(REST_SIZE)
    return replace(model, likeness=likeness, rest=rest), redone
