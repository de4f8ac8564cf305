"""The files of the three face networks."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class FaceWeights:
    detector: Path
    mesh: Path
    iris: Path
