"""Print each figure beside its target, and exit with 1 if the default preset has regressed."""

import argparse
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

from benchmarks.accuracy.figures import figure_of
from benchmarks.accuracy.sets import SETS, SETS_WITHOUT_A_MODEL, score
from benchmarks.figures import Report
from engine.presets import PRESETS
from learning.data import data_folder
from webapp.workers.processes import limit_thread_pools


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--presets", nargs="+", choices=PRESETS, default=list(PRESETS))
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--processes", type=int, default=2, help="Each takes a few GB.")
    options = parser.parse_args()
    data, exit_code = data_folder(), 0
    limit_thread_pools()  # in the processes below
    with ProcessPoolExecutor(options.processes, multiprocessing.get_context("spawn")) as pool:
        scores = {
            (preset, name): pool.submit(score, name, data, preset, options.seed)
            for preset in options.presets
            for name in options.sets
            if preset == options.presets[0] or name not in SETS_WITHOUT_A_MODEL
        }
        for preset in options.presets:
            report, judged = Report(f"The {preset} preset", decimals=3), preset == "default"
            for values in (each.result() for (own, _), each in scores.items() if own == preset):
                for figure in values:
                    report.add(figure_of(figure, values, judged=judged))
            exit_code |= report.exit_code
    return exit_code


if __name__ == "__main__":
    sys.exit(main())
