"""Time a whole `fit` of the SOM and the CPN, at the paper's settings, beside MiniSom and XPySom.

Run with `python -m benchmarks.maps`. It exits with 1 if a ratio falls short of its target.
"""

import math
import os
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.figures import Figure, Report
from benchmarks.peers import run_peer
from engine import CPN, SOM
from engine.types import FloatArray, IntArray

PIXELS = 80 * 90
EXPRESSIONS = 8
RUNS = 5


@dataclass(frozen=True)
class Case:
    estimator: SOM | CPN
    shape: tuple[int, int]
    samples: int
    targets: dict[str, int]


CASES = (
    Case(SOM(random_state=0), (1, 5), 1000, {"MiniSom": 50, "XPySom": 6}),
    Case(CPN(random_state=0), (30, 30), 40, {"MiniSom": 2000, "XPySom": 100}),
)


def make_images(count: int) -> tuple[FloatArray, IntArray]:
    """Return noisy copies of a few patterns, with brightness in 0–1, and each copy's pattern."""
    rng = np.random.default_rng(0)
    classes = np.arange(count) % EXPRESSIONS
    patterns = rng.random((EXPRESSIONS, PIXELS))
    return 0.8 * patterns[classes] + 0.2 * rng.random((count, PIXELS)), classes


def time_fit(estimator: SOM | CPN, X: FloatArray, y: IntArray) -> float:
    """Return the median time of several fits, after one that loads or compiles the kernel."""
    seconds = []
    for _ in range(1 + RUNS):
        started = time.process_time()
        estimator.fit(X, y)
        seconds.append(time.process_time() - started)
    return statistics.median(seconds[1:])


def compare(case: Case, folder: Path, report: Report) -> None:
    X, y = make_images(case.samples)
    inputs = folder / "inputs.npy"
    np.save(inputs, X)
    steps, ours = case.estimator.n_steps, time_fit(case.estimator, X, y)
    work = f"{math.prod(case.shape)} units, {case.samples:,} samples, {steps:,} steps"
    report.add(Figure(f"{type(case.estimator).__name__}: {work}", ours, "s"))
    for peer, target in case.targets.items():
        # Only the peer's training is timed, and scaled up from a run of a second or more.
        theirs = steps * run_peer("benchmarks.peer_maps", peer, inputs, *case.shape)
        report.add(Figure(f"  as fast as {peer}", theirs / ours, "×", at_least=target))


def main() -> int:
    report = Report(f"A whole fit on {PIXELS:,} features, in processor time on one thread")
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            compare(case, Path(folder), report)
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
