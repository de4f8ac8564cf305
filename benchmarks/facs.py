"""Score the action units against your own FACS codes.

    python -m benchmarks.facs FOLDER CODES.csv

The table has a row for each still. Its `file` column names the still within FOLDER. Each further
column is a unit, such as `AU12` or `au01`: 0 where it is absent, any higher number or a letter from
A to E where it is present, and empty where it was not coded.
"""

import argparse
import re
import sys
from pathlib import Path

import pandas as pd
from sklearn.metrics import roc_auc_score

import femap
from benchmarks.figures import Figure, Report
from engine.measures.action_units import UNITS


def read_codes(path: Path) -> pd.DataFrame:
    """Return by file whether each of our units is present, or NA where it was not coded."""
    table = pd.read_csv(path, sep=None, engine="python", dtype=str, encoding="utf-8-sig")
    table = table.rename(columns=lambda name: name.strip().lower())
    if "file" not in table:
        sys.exit(f"{path} has no column “file”.")
    numbers = {name: re.fullmatch(r"au ?(\d+)", name) for name in table}
    names = {name: f"au{int(number[1]):02}" for name, number in numbers.items() if number}
    cells = table.set_index("file").rename(columns=names).filter(list(UNITS))
    if cells.columns.empty:
        sys.exit(f"{path} has no column for a unit that is measured, such as AU12.")
    levels = cells.replace(r"^\s*[A-Ea-e]\s*$", "1", regex=True).replace(",", ".", regex=True)
    try:
        return levels.apply(pd.to_numeric).astype("Float64") > 0
    except ValueError as error:
        sys.exit(f"{path} has a code that is neither a number nor a letter from A to E. {error}")


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.facs",
        description=__doc__,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("codes", type=Path)
    options = parser.parse_args()
    codes = read_codes(options.codes)
    try:
        rows = [femap.measure(options.folder / file).head(1) for file in codes.index]
    except femap.InputError as error:
        sys.exit(str(error))
    found = pd.concat(rows).set_axis(codes.index)

    report, scores = Report(f"{len(codes):,} coded stills, with no rest given", decimals=3), []
    report.add(Figure("stills that are ok", (found.status == "ok").mean()))
    for unit, present in codes.items():
        scored = (present.notna() & found[unit].notna()).to_numpy()
        if (truth := present[scored].astype(bool)).nunique() == 2:
            scores.append(roc_auc_score(truth, found[unit][scored]))
            note = f"present in {truth.sum():,} of {len(truth):,}"
            report.add(Figure(f"AUC of {unit}", scores[-1], note=note))
    if scores:
        report.add(Figure("mean AUC", sum(scores) / len(scores)))


if __name__ == "__main__":
    main()
