"""Print each figure beside its target, and exit with 1 if the default preset has regressed."""

import argparse
import sys

from benchmarks.accuracy.figures import average, figure_of
from benchmarks.accuracy.sets import SETS
from benchmarks.figures import Report
from engine.presets import PRESETS
from femap.interactive import one_thread
from learning.data import data_folder


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--presets", nargs="+", choices=PRESETS, default=list(PRESETS))
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    data = data_folder()

    exit_code = 0
    with one_thread():
        for preset in options.presets:
            report, judged = Report(f"The {preset} preset", decimals=3), preset == "default"
            for name in options.sets:
                values = average(SETS[name](data, preset, options.seed))
                for figure in values:
                    report.add(figure_of(figure, values, judged=judged))
            if judged:
                exit_code = report.exit_code
    return exit_code


if __name__ == "__main__":
    sys.exit(main())
