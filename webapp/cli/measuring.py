"""The command that measures any face, with no subject and no model."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from webapp.cli.analysis import check_output, name_parts, report
from webapp.cli.shell import progress_bar, reporting

if TYPE_CHECKING:
    import pandas as pd


@click.command()
@click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "--csv",
    "out",
    required=True,
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Where to write the measures table; - prints it.",
)
@click.option(
    "--rate",
    default="10",
    metavar="N|native",
    help="Rows a second (10), or native for one at each source frame.",
)
@click.option("--all-faces", is_flag=True, help="Follow everyone in view.")
@click.option(
    "--rest",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="The person's neutral face: a video, a still or their .femap model.",
)
@click.option("--landmarks", is_flag=True, help="Add the mesh's 468 points.")
@click.option("--mirrored", is_flag=True, help="The camera mirrors, as selfie cameras may.")
def measure(
    files: tuple[Path, ...], out: Path, rate: Any, rest: Path | None, **flags: bool
) -> None:
    """Write the pose, gaze, blinks, speech and action units in each FILE. Nothing is stored."""
    from femap.columns import csv_pieces
    from femap.measuring import MeasuredFile, MeasureOptions, person_at_rest
    from femap.names import shortest_names
    from femap.reading import face_weights
    from webapp.settings import Settings

    with suppress(ValueError):
        rate = float(rate)
    options, settings = MeasureOptions(rate, **flags), Settings.from_environment()
    check_output(out, *files, rest)
    weights, limits = face_weights(settings.models_dir), settings.video_limits
    person = person_at_rest(rest, weights, options.mirrored, limits) if rest else None

    def parts() -> Iterator["pd.DataFrame"]:
        distinct = list(dict.fromkeys(files))
        for file, name in zip(
            distinct, shortest_names(list(map(name_parts, distinct))), strict=True
        ):
            with (
                reporting(str(file)),
                MeasuredFile(file, weights, options, person, limits) as found,
            ):
                with progress_bar(f"Reading {name}") as progress:
                    found.read(progress)
                report(file, found.shortfall, found.notes)
                yield from found.parts(name)

    # An earlier table is replaced only once there is something to write.
    if (first := next(later := parts(), None)) is not None:
        with click.open_file(out, "wb") as target:
            target.writelines(csv_pieces(options.columns, chain([first], later)))


COMMANDS = (measure,)
