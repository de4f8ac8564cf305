"""Printing a measured figure beside its target, and failing on a regression."""

import math
import os
import platform
from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True)
class Figure:
    """A measured value, with its target and its regression bound.

    The target, `at_most` or `at_least`, is printed as met or MISSED. The bound, `fails_above` or
    `fails_below`, alone decides the exit code, and is the target unless it is given. A bound
    guards what has been reached: tighten it after a gain, and never loosen it to pass.
    """

    name: str
    value: float
    unit: str = ""
    _: KW_ONLY
    at_most: float = math.inf
    at_least: float = -math.inf
    fails_above: float | None = None
    fails_below: float | None = None
    note: str = ""

    @property
    def has_regressed(self) -> bool:
        low = self.at_least if self.fails_below is None else self.fails_below
        high = self.at_most if self.fails_above is None else self.fails_above
        return not low <= self.value <= high

    def verdict(self) -> str:
        """Return the target and whether it is met, then any other bound and whether it is past."""
        targets = [
            ("at most", self.at_most, self.value <= self.at_most),
            ("at least", self.at_least, self.value >= self.at_least),
        ]
        parts = [
            f"target {words} {target:,g}: {'met' if is_met else 'MISSED'}"
            for words, target, is_met in targets
            if math.isfinite(target)
        ]
        parts += [
            f"fails {word} {bound:,g}"
            for word, bound in (("above", self.fails_above), ("below", self.fails_below))
            if bound is not None and math.isfinite(bound)
        ]
        if self.has_regressed:
            parts.append("REGRESSED")
        return "; ".join(parts)


class Report:
    """Prints figures as they come. Its exit code is 1 once any has regressed."""

    def __init__(self, title: str, decimals: int = 2) -> None:
        print(f"\n{title} ({os.cpu_count()} cores, {platform.machine()})", flush=True)
        self._decimals = decimals
        self.exit_code = 0

    def add(self, figure: Figure) -> None:
        line = f"  {figure.name:<62}{figure.value:>9,.{self._decimals}f} {figure.unit:<3}"
        remarks = "; ".join(filter(None, (figure.verdict(), figure.note)))
        print(f"{line}  {remarks}".rstrip(), flush=True)
        if figure.has_regressed:
            self.exit_code = 1
