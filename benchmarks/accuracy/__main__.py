"""Print each figure beside its target, and exit with 1 if the default preset misses any."""

import argparse
import sys

from benchmarks.accuracy.figures import average, describe, misses
from benchmarks.accuracy.sets import SETS
from benchmarks.known_answers import data_folder
from engine.presets import PRESETS
from femap.interactive import one_thread


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--presets", nargs="+", choices=PRESETS, default=list(PRESETS))
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    data = data_folder()

    missed = False
    with one_thread():
        for preset in options.presets:
            print(f"\n{preset} preset")
            judged = preset == "default"
            for name in options.sets:
                figures = average(SETS[name](data, preset, options.seed))
                for figure, value in figures.items():
                    print(describe(figure, figures, judged=judged), flush=True)
                    missed |= judged and misses(figure, value)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
