"""How often each test rejects in simulated studies where nothing acts.

People differ in their levels and slopes, groups differ in size, and trials and conditions drop out.
"""

import argparse
import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

import femap
from benchmarks.figures import Figure, Report
from engine.contrasts import clusters
from engine.intervals import estimate
from femap.interactive import one_thread
from tests.support.experiments import null_trials

SUBJECTS = (6, 10, 16, 30)
MOMENTS = 20
BOUNDS = {
    "6 subjects, contrast, conditions": 2,
    "6 subjects, contrast, groups": 2,
    "6 subjects, clusters, conditions": 2,
    "6 subjects, clusters, groups": 0,  # three against three can give no two-sided p under 0.1
}
"""Lower regression bounds, in percent, for tests that reject too seldom in small studies."""


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.statistics", description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    studies = parser.parse_args().studies
    report, random = Report("Null studies that are rejected at 5%"), np.random.default_rng(0)
    with one_thread():
        for subjects in SUBJECTS:
            found = pd.DataFrame(dict(p_values(random, subjects)) for _ in range(studies))
            for test, p in found.items():
                name, rate = f"{subjects} subjects, {test}", 100 * (p.dropna() < 0.05).mean()
                bound = BOUNDS.get(name)
                report.add(Figure(name, rate, "%", at_least=3, at_most=7, fails_below=bound))
    for subjects in SUBJECTS:
        shares = map(estimate, random.beta(0.1, 1.9, (studies, subjects)))
        covered = 100 * np.mean([each.ci_low <= 0.05 <= each.ci_high for each in shares])
        report.add(Figure(f"{subjects} subjects, skewed shares covered", covered, "%", at_least=95))
    return report.exit_code


def p_values(random: np.random.Generator, subjects: int) -> Iterator[tuple[str, float]]:
    two, three = null_trials(random, subjects), null_trials(random, subjects, levels=3)
    yield "contrast, conditions", femap.contrasts(two).p[0]
    yield "contrast, groups", femap.contrasts(two, "group", condition=None).p[0]
    try:
        found = femap.effects(two, "group * stimulus + rating")
        yield from zip("effect, " + found.term, found.p, strict=True)
    except femap.InputError:
        pass  # a whole cell has dropped out
    yield "effect, three levels", femap.effects(three, "stimulus").p[0]

    noise = gaussian_filter1d(random.normal(size=(2, subjects, MOMENTS)), 2)
    bump = np.hanning(MOMENTS) * 0.3
    a, b = noise + bump * (random.normal(size=(subjects, 1)) + random.normal(size=(2, subjects, 1)))
    is_patient = np.arange(subjects)[:, None] % (2 if subjects < 10 else 3) == 0
    lost = random.random((2, subjects, 1)) < 0.07
    for name, sides in {
        "conditions": np.where(lost, np.nan, [a, b]),
        "groups": np.where([is_patient, ~is_patient], a, np.nan),
    }.items():
        yield f"clusters, {name}", min((each.p for each in clusters(*sides)), default=1)


if __name__ == "__main__":
    sys.exit(main())
