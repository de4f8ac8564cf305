"""Results of a large study: how soon the page opens, its size and its figures' memory.

The subjects are copies of one drawn person, whose stored analysis is repeated end to end.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from sqlalchemy import insert, inspect, select

from benchmarks.figures import Figure, Report
from benchmarks.in_process import installation as in_process
from benchmarks.rig import finish_work, installed, looped_video, peak_megabytes, train_p01
from engine import archive
from engine.predictions import Predictions
from engine.records import ByTick
from engine.video.ticks import RATE
from tests.support.installation import Installation
from tests.support.visitor import Visitor
from webapp.analyses.models import StoredAnalysis
from webapp.database import Row, db, new_id
from webapp.studies.models import Study

LAP = 15 * RATE  # the ticks of the one video that is read
MARKERS = 10_000
CONDITIONS = ("control", "pleasant", "unpleasant")
PLAN = {"tested": ["amplitude", "au12"], "formula": "group * stimulus + trial"}
TRIAL_FIGURES = [f"/{kind}.png" for kind in ("time-course", "contrast")]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.results", description=__doc__)
    parser.add_argument("--subjects", type=int, default=300)
    parser.add_argument("--trials", type=int, default=200)
    options = parser.parse_args()
    report = Report("Results")
    for figure in studies(options.subjects, options.trials):
        report.add(figure)
    return report.exit_code


def studies(subjects: int, trials: int) -> Iterator[Figure]:
    with installed() as lab:
        analyse_one_lap(lab)
        with in_process(lab.data):
            large = copied_study("large", subjects, laps=trials // 6 + 1)
            crowded = copied_study("crowded", 1, 240)
        add_markers(lab, "large", [CONDITIONS[n % 3] for n in range(trials)], 2.5)
        add_markers(lab, "crowded", [f"picture {n}" for n in range(MARKERS)], 0.35)
        yield from pages(lab, f"{subjects} subjects of {trials} trials", large, crowded)


def analyse_one_lap(lab: Installation) -> None:
    """Store the model and the analysis that `copied_study` copies."""
    train_p01(lab, repetitions=3)
    video = looped_video(lab.folder / "film.mp4", LAP / RATE, (320, 240))
    lab.run("analyze", "p01", video, "--csv", "frames.csv")


def pages(lab: Installation, name: str, large: str, crowded: str) -> Iterator[Figure]:
    server = lab.serve()
    ada, url = Visitor(lab), f"/studies/{large}/results"

    def opened(address: str) -> tuple[float, int]:
        start = time.perf_counter()
        with ada.opener.open(lab.url + address) as response:
            size = len(response.read())
        return time.perf_counter() - start, size

    opened(f"/studies/{crowded}/results")
    finish_work(lab)
    start = time.perf_counter()
    yield Figure(f"{name}: until the page shows the job", opened(url)[0], "s", at_most=1)
    finish_work(lab)
    yield Figure("  until the job is done", time.perf_counter() - start, "s")
    lab.stop()
    server, ada = lab.serve(), Visitor(lab)
    yield Figure("  Results opens, the first time in a server", opened(url)[0], "s", at_most=1)
    views = {"conditions": "", "groups": "?by=group", "time per label": "?view=time"}
    sizes = []
    for view, query in views.items():
        seconds, size = opened(url + query)
        sizes.append(size)
        yield Figure(f"  Results opens, {view}", seconds, "s", at_most=1)
    sizes += [opened(f"/studies/{crowded}/results{query}")[1] for query in views.values()]
    largest = max(sizes) / 1e6
    yield Figure(f"largest Results page, also with {MARKERS:,} stimuli", largest, "MB", at_most=1)

    Path(f"/proc/{server.pid}/clear_refs").write_text("5")  # resets its peak of memory
    before = psutil.Process(server.pid).memory_info().rss / 1e6
    figures = [*TRIAL_FIGURES, *(f"{path}?by=group" for path in TRIAL_FIGURES), ".png", ".svg"]
    yield Figure("slowest figure", max(opened(url + path)[0] for path in figures), "s")
    yield Figure(
        "memory that the figures add", peak_megabytes(server.pid) - before, "MB", at_most=175
    )


def add_markers(lab: Installation, study: str, names: list[str], step: float) -> None:
    rows = (f"{1 + n * step:.2f},{min(step, 1.5)},{name}" for n, name in enumerate(names))
    (lab.folder / "events.csv").write_text("\n".join(["onset,duration,trial_type", *rows]))
    lab.run("markers", study, "events.csv")


def copied_study(name: str, subjects: int, laps: int) -> str:
    """Make a study of copied subjects in three groups, and return its id."""
    analysis = db.session.scalars(
        select(StoredAnalysis).order_by(StoredAnalysis.created_at)
    ).first()
    assert analysis is not None
    recording, model = analysis.recording, analysis.model
    faces = repeated(recording.measurements(), laps).to_arrays()
    faces |= {"seconds": faces["ticks"] / RATE, "length": np.array(laps * LAP)}
    long = {"ticks": laps * LAP, "measures": archive.pack(faces | {"damaged": np.array([], int)})}
    predictions = repeated(Predictions.from_arrays(archive.unpack(analysis.packed)), laps)
    penalties = archive.pack(archive.unpack(model.arrays, "svm.options", "svm.final.penalties"))
    study_id = copy(db.session.get_one(Study, model.study.id), name=name, trial_settings=PLAN)
    random = np.random.default_rng(0)
    for number in range(subjects):
        code, group = f"{name}{number}", f"group {number % 3}"
        own = {
            "subject_id": copy(
                model.subject, study_id=study_id, code=code, code_key=code, group=group
            )
        }
        scaled = replace(predictions, intensities=predictions.intensities * random.uniform(0.5, 1))
        copy(
            analysis,
            recording_id=copy(recording, **own, **long),
            model_id=copy(model, **own, arrays=penalties),
            packed=archive.pack(scaled.to_arrays()),
        )
        db.session.commit()
    return study_id


def repeated(record: Any, laps: int) -> Any:
    parts: list[ByTick] = [replace(record, ticks=record.ticks + n * LAP) for n in range(laps)]
    return type(record).concatenate(parts)


def copy(row: Row, **changes: Any) -> str:
    values = {name: getattr(row, name) for name in inspect(type(row)).columns.keys()}  # noqa: SIM118
    db.session.execute(insert(type(row)), [values | changes | {"id": (row_id := new_id())}])
    return row_id


if __name__ == "__main__":
    sys.exit(main())
