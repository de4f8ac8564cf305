"""Writing a recording's table as OpenFace 2 would, for scripts that expect one."""

from pathlib import Path

from engine.face.weights import FaceWeights
from engine.types import Progress, ignore_progress
from engine.video.ticks import DEFAULT_LIMITS, VideoLimits
from femap.columns import csv_pieces
from femap.files import write_output
from femap.measuring import Follow, MeasuredFile, MeasureOptions, RestingFace


def write_openface(
    path: Path,
    target: Path,
    weights: FaceWeights,
    person: RestingFace | None = None,
    progress: Progress = ignore_progress,
    *,
    mirrored: bool = False,
    limits: VideoLimits = DEFAULT_LIMITS,
    follow: Follow | None = None,
) -> list[str]:
    """Measure every frame of a video or a still, and write the CSV file whole or not at all.

    Return what a researcher should know of the file, such as that it is cut off.

    Args:
        person: whom to follow, and their face at rest.
        follow: picks the person instead of their likeness.
    """
    options = MeasureOptions("native", mirrored=mirrored, format="openface")
    with MeasuredFile(path, weights, options, person, limits) as measured:
        measured.read(progress, follow)
        write_output(target, csv_pieces(options.columns, measured.parts(path.name, progress)))
        return list(filter(None, [measured.shortfall, *measured.notes]))
