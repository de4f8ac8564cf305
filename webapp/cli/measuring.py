"""The command that measures any face, with no subject and no model."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from webapp.cli.analysis import TABLE_PATH, named, report, write_table
from webapp.cli.shell import progress_bar, reporting

if TYPE_CHECKING:
    from collections.abc import Callable

    from engine.types import Progress
    from femap.columns import Column
    from femap.measuring import MeasuredFile, MeasureOptions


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
    type=TABLE_PATH,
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
    from femap.measuring import AUTO, MeasureOptions

    with suppress(ValueError):
        rate = float(rate)
    options = MeasureOptions(rate, auto_rest=rest == AUTO, **flags)
    neutral = Path(rest) if rest and rest != AUTO else None
    write_table(out, _table(named(files), options, neutral), [*files, neutral])


def _table(
    names: dict[Path, str], options: "MeasureOptions", neutral: Path | None
) -> Generator[bytes, None, None]:
    """Measure the files, and yield their table. Without rows it has no header either."""
    from femap.batches import better_divided, is_long, read_each
    from femap.columns import csv_pieces
    from femap.measuring import MeasuredFile, person_at_rest
    from femap.reading import face_weights
    from webapp.settings import Settings

    settings = Settings.from_environment()
    weights, limits = face_weights(settings.models_dir), settings.video_limits
    person = person_at_rest(neutral, weights, options.mirrored, limits) if neutral else None
    opened = partial(MeasuredFile, weights=weights, options=options, person=person, limits=limits)
    read = partial(_read, opened, options.columns, names)
    # The landmarks of a long file are too many to hand over in memory.
    kept = partial(filter, is_long) if options.landmarks else better_divided

    header = csv_pieces(options.columns, [])  # an iterator, so it is yielded once
    with closing(read_each(partial(_read_whole, read), list(names), kept, read)) as results:
        for (file, name), result in zip(names.items(), results, strict=True):
            with reporting(str(file)):
                with progress_bar(f"Reading {name}") as progress:
                    found = result(progress)
                report(file, found.shortfall, found.notes)
                for piece in found.csv:
                    yield from header
                    yield piece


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
