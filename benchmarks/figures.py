"""Printing a measured figure beside its target."""

import os
import platform
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def is_met(self) -> bool:
        return (self.at_most is None or self.value <= self.at_most) and (
            self.at_least is None or self.value >= self.at_least
        )


class Report:
    def __init__(self, title: str) -> None:
        print(f"\n{title} ({os.cpu_count()} cores, {platform.machine()})", flush=True)
        self._missed = False

    def add(self, figure: Figure) -> None:
        line = f"  {figure.name:<62}{figure.value:>9,.2f} {figure.unit:<3}"
        for word, bound in (("at most", figure.at_most), ("at least", figure.at_least)):
            if bound is not None:
                line += f"  {word} {bound:,g}: {'met' if figure.is_met else 'MISSED'}"
        print(line, flush=True)
        self._missed |= not figure.is_met

    @property
    def exit_code(self) -> int:
        return int(self._missed)
