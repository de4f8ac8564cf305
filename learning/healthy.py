"""Measure how alike the sides of healthy faces read, and write it to `femap/healthy.txt`.

The people are those of `turned/`, each read by a read-out that has not seen them. They really
smile. Nobody there raises their brows or shuts their eyes, so their photos are made to.
"""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import femap
from engine.video.ticks import RATE
from femap.healthy import CREDIT, NUMBERS, PERCENTILE
from femap.interactive import one_thread
from learning.acting import Photo
from learning.data import data_folder, people_in
from learning.exercises import Take, film
from learning.folds import as_a_stranger
from learning.head import Head

ACTED = {"brows up": "au02", "eyes shut": "au43"}


def real_smile(person: Path) -> dict[str, float]:
    """Return the symmetry figures of a person's real smile.

    The rows are a second each of the neutral still, the smiling still and the neutral one again.
    """
    files = [person / f"{shown}-front.jpg" for shown in ("neutral", "smiling")]
    neutral, smiling = map(femap.measure, files)
    rows = pd.concat([neutral] * RATE + [smiling] * RATE + [neutral] * RATE)
    rows = rows.assign(recording="stills", time_s=np.arange(len(rows)) / RATE)
    marker = pd.DataFrame({"onset_s": [1], "duration_s": [1], "stimulus": ["smile"]})
    return {
        "au12": femap.sides(rows, marker).ratio[0],
        "symmetry": femap.summarize(smiling).symmetry[0],
        "symmetry_with_rest": femap.summarize(femap.measure(files[1], rest=files[0])).symmetry[0],
    }


def acted_evenly(person: Path, head: Head) -> dict[str, float]:
    """Return the ratio of the sides for each exercise, when a photo acts it evenly on both."""
    photo = Photo(person / "neutral-front.jpg", person.name, 0)
    with TemporaryDirectory() as folder:
        video = Path(folder) / "exercises.mp4"
        markers = film(photo, head, [Take(name, (1, 1)) for name in ACTED], video, seed=0)
        return femap.sides(femap.measure(video), markers).set_index("measure").ratio.to_dict()


def healthy_faces(data: Path) -> pd.DataFrame:
    """Return each person's figures. One is missing where the movement is too slight to count."""
    head, found = Head(data / "head" / "head.npz"), {}
    for person in people_in(data / "turned"):
        with as_a_stranger(person.name), warnings.catch_warnings():
            warnings.simplefilter("ignore", femap.RecordingWarning)  # of small faces
            found[person.name] = acted_evenly(person, head) | real_smile(person)
    return pd.DataFrame(found).T


def write_ranges(faces: pd.DataFrame) -> None:
    ranges = pd.DataFrame(
        {
            "low": faces.quantile(PERCENTILE / 100),
            "median": faces.median(),
            "people": faces.count(),
            "movement": ["acted" if name in ACTED.values() else "real" for name in faces],
        }
    )
    table = ranges.to_csv(index_label="figure", float_format="%.2f", lineterminator="\n")
    NUMBERS.write_text(f"# Written by learning/healthy.py, from {CREDIT}.\n{table}", "utf-8")


def main() -> None:
    with one_thread():
        write_ranges(healthy_faces(data_folder()))
    print(f"Wrote {NUMBERS}.")


if __name__ == "__main__":
    main()
