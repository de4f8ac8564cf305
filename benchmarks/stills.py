"""Time `femap measure` on real photos beside mediapipe's face mesh, each as a whole command.

Run with `python -m benchmarks.stills`. It exits with 1 if a figure is past its regression bound.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.figures import Report
from benchmarks.peers import run_peer
from benchmarks.video import Limits, compare, timed
from learning.data import data_folder

COUNT, MIN_FOUND = 150, 120
OF_MEDIAPIPE = Limits(at_most=1.5, fails_above=2.2)


def measure(stills: list[Path]) -> None:
    command = [sys.executable, "-m", "webapp.cli", "measure", *stills, "--csv", "-"]
    table = subprocess.run(command, capture_output=True, check=True).stdout
    if (found := table.count(b",ok,")) < MIN_FOUND:
        raise RuntimeError(f"FEMap Lab read only {found} faces.")


def find_meshes(stills: list[Path]) -> None:
    if (found := run_peer("benchmarks.peer_stills", *stills)) < MIN_FOUND:
        raise RuntimeError(f"mediapipe found only {found} faces.")


def main() -> int:
    report = Report(f"{COUNT} stills, wall time of the whole command")
    for folder in ("turned", "everyone"):
        stills = sorted((data_folder() / folder).rglob("*.jpg"))[-COUNT:]
        ours, peer = (partial(timed, partial(work, stills)) for work in (measure, find_meshes))
        compare(report, f"{folder} ÷ mediapipe", ours, peer, OF_MEDIAPIPE)
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
