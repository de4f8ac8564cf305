"""From aligned faces to the tree, and from changed labels to the map, as calibration grows.

Run with `python -m benchmarks.calibration`, on Linux with Chromium.
"""

import json
import statistics
import sys
import time
from dataclasses import replace

import numpy as np

from benchmarks.figures import Figure, Report
from benchmarks.rig import browser, installed, peak_megabytes, timed, train_p01
from femap.face_store import FaceStore
from femap.files import checksum_of
from tests.support.installation import Installation, descendants
from tests.support.steps import button
from tests.support.visitor import Visitor

REPETITIONS = 8  # gives 1,032 frames
RUNS = 3


def repeat_faces(installation: Installation, subject_id: str, times: int) -> int:
    """Make the calibration `times` its first length, with fresh grain, and count its frames.

    Reading 50,000 frames of video would take long and measure something else.
    """
    random = np.random.default_rng(0)
    for row in installation.sql("SELECT id, reading FROM recording"):
        folder = installation.data / "subjects" / subject_id / row.id / f"faces-{row.reading}"
        store = FaceStore(folder, {"00000000.npz": checksum_of(folder / "00000000.npz")})
        (faces,) = store.batches()
        faces = replace(faces, portraits=np.array([*store.portraits(faces.ticks).values()]))
        for lap in range(1, times):
            grainy = (faces.images + random.integers(-3, 4, faces.images.shape)).clip(0, 255)
            ticks = faces.ticks + lap * len(faces)
            store.add(replace(faces, ticks=ticks, images=grainy.astype(np.uint8)))
        lengths = "UPDATE recording SET ticks = :n, faces = :n, usable_faces = :n WHERE id = :id"
        installation.sql(lengths, n=times * len(faces), id=row.id)
        files = "UPDATE recording SET face_files = :files WHERE id = :id"
        installation.sql(files, files=json.dumps(store.checksums), id=row.id)
    return installation.sql("SELECT sum(faces) FROM recording")[0][0]


def relabelling_seconds(installation: Installation, subject_id: str) -> float:
    seconds = []
    with browser(installation) as page:
        for label in ("fear", "anger", "sadness"):
            page.goto(f"{installation.url}/subjects/{subject_id}/categories")
            button(page.locator(".category").last, label).click()
            page.locator(".category").last.locator(".verdict", has_text=label).wait_for()
            started = time.perf_counter()
            button(page, "Train").click()
            page.wait_for_function("() => document.querySelector('fe-map[data-ready]')")
            seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def main() -> int:
    report = Report("Calibration, through the server and its workers")
    with installed() as installation:
        subject_id = train_p01(installation, REPETITIONS)
        server = installation.serve()
        ada = Visitor(installation)

        def find() -> float:
            url = f"/subjects/{subject_id}/categories"
            return timed(installation, lambda: ada.do(url, preset="default", seed=0))

        def train() -> float:
            return timed(installation, lambda: ada.do(f"/subjects/{subject_id}/femap"))

        def accept() -> None:
            installation.run("train", "p01", "--accept-suggestions")

        find(), train()  # the worker loads its kernels
        frames = repeat_faces(installation, subject_id, 1)
        finding, training = (
            statistics.median(step() for _ in range(RUNS)) for step in (find, train)
        )
        report.add(
            Figure(f"{frames:,} frames, from aligned faces to the tree", finding, "s", at_most=5)
        )
        relabelling = relabelling_seconds(installation, subject_id)
        report.add(
            Figure("from changed labels to the new map on screen", relabelling, "s", at_most=3)
        )

        repeat_faces(installation, subject_id, 10)
        report.add(Figure("ten times the frames, to the tree", find() / finding, "×", at_most=12))
        accept()
        report.add(
            Figure("ten times the frames, to the model", train() / training, "×", at_most=12)
        )

        frames = repeat_faces(installation, subject_id, 50_000 // frames)
        report.add(Figure(f"{frames:,} frames, to the tree", find(), "s"))
        accept()
        train()
        peak = max(map(peak_megabytes, descendants(server)))
        report.add(Figure("peak memory of a worker", peak, "MB", at_most=1500))
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
