"""The command that measures any face, with no subject and no model."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from webapp.cli.analysis import check_output, named, report
from webapp.cli.shell import progress_bar, reporting

if TYPE_CHECKING:
    from collections.abc import Callable

    from engine.types import Progress
    from femap.columns import Column
    from femap.measuring import MeasuredFile


class MeasuredRows(NamedTuple):
    shortfall: str | None
    notes: list[str]
    csv: Iterable[bytes]  # without the header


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
    metavar="FILE|auto",
    help="The person's neutral face: a video, a still or their .femap model. auto estimates it.",
)
@click.option("--landmarks", is_flag=True, help="Add the mesh's 468 points.")
@click.option("--mirrored", is_flag=True, help="The camera mirrors, as selfie cameras may.")
def measure(files: tuple[Path, ...], out: Path, rate: Any, rest: str | None, **flags: bool) -> None:
    """Write the pose, gaze, blinks, speech and action units in each FILE. Nothing is stored."""
    from femap.batches import better_divided, is_long, read_each
    from femap.columns import csv_pieces
    from femap.measuring import AUTO, MeasuredFile, MeasureOptions, person_at_rest
    from femap.reading import face_weights
    from webapp.settings import Settings

    with suppress(ValueError):
        rate = float(rate)
    options = MeasureOptions(rate, auto_rest=rest == AUTO, **flags)
    settings, neutral = Settings.from_environment(), Path(rest) if rest and rest != AUTO else None
    check_output(out, *files, neutral)
    weights, limits = face_weights(settings.models_dir), settings.video_limits
    person = person_at_rest(neutral, weights, options.mirrored, limits) if neutral else None

    names = named(files)
    opened = partial(MeasuredFile, weights=weights, options=options, person=person, limits=limits)
    read = partial(_read, opened, options.columns, names)
    # The landmarks of a long file are too many to hand over in memory.
    kept = partial(filter, is_long) if options.landmarks else better_divided

    def pieces() -> Iterator[bytes]:
        for (file, name), result in zip(names.items(), results, strict=True):
            with reporting(str(file)):
                with progress_bar(f"Reading {name}") as progress:
                    found = result(progress)
                report(file, found.shortfall, found.notes)
                yield from found.csv

    with closing(read_each(partial(_read_whole, read), list(names), kept, read)) as results:
        # An earlier table is replaced only once there is something to write.
        if (first := next(later := pieces(), None)) is not None:
            with click.open_file(out, "wb") as target:
                target.writelines(chain(csv_pieces(options.columns, []), [first], later))


def _read(
    opened: "Callable[[Path], MeasuredFile]",
    columns: "list[Column]",
    names: dict[Path, str],
    file: Path,
    progress: "Progress",
) -> MeasuredRows:
    from femap.columns import csv_pieces

    def csv(cleanup: ExitStack) -> Iterator[bytes]:
        with cleanup:
            yield from islice(csv_pieces(columns, found.parts(names[file])), 1, None)

    with ExitStack() as cleanup:
        found = cleanup.enter_context(opened(file))
        found.read(progress)
        return MeasuredRows(found.shortfall, found.notes, csv(cleanup.pop_all()))


def _read_whole(
    read: "Callable[[Path, Progress], MeasuredRows]", file: Path, progress: "Progress"
) -> MeasuredRows:
    found = read(file, progress)
    return found._replace(csv=list(found.csv))


COMMANDS = (measure,)
