"""What a benchmark prints and exits with. It runs as a script, since nothing imports benchmarks."""

import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARK = """
from math import inf, nan
from benchmarks.figures import Figure, Report
report = Report("Title")
report.add(Figure("first", {}))
report.add(Figure("last", 1))
raise SystemExit(report.exit_code)
"""


@pytest.mark.parametrize(
    ("arguments", "printed", "exit_code"),
    [
        ("1, at_most=1", "1.00 target at most 1: met", 0),
        ("2, at_most=1", "2.00 target at most 1: MISSED; REGRESSED", 1),
        ("2, at_most=1, fails_above=2", "2.00 target at most 1: MISSED; fails above 2", 0),
        ("2, at_most=3, fails_above=1", "2.00 target at most 3: met; fails above 1; REGRESSED", 1),
        ("2, at_most=1, fails_above=inf", "2.00 target at most 1: MISSED", 0),
        ("1, fails_above=0", "1.00 fails above 0; REGRESSED", 1),
        ("1, at_least=2", "1.00 target at least 2: MISSED; REGRESSED", 1),
        ("1, at_least=2, fails_below=0", "1.00 target at least 2: MISSED; fails below 0", 0),
        (
            "1, at_least=2, at_most=3",
            "1.00 target at most 3: met; target at least 2: MISSED; REGRESSED",
            1,
        ),
        ("nan, at_least=2", "nan target at least 2: MISSED; REGRESSED", 1),
    ],
)
def test_the_target_is_printed_and_the_bound_decides(arguments, printed, exit_code):
    command = [sys.executable, "-c", BENCHMARK.format(arguments)]
    done = subprocess.run(command, cwd=Path(__file__).parent.parent, capture_output=True, text=True)
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert lines[-2:] == [f"first {printed}", "last 1.00"]
    assert done.returncode == exit_code
