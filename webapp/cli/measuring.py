"""The command that measures any face, with no subject and no model."""

from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from webapp.cli.analysis import TABLE_PATH, named, report, write_table
from webapp.cli.shell import mirrored_option, progress_bar, reporting, rest_option, say

if TYPE_CHECKING:
    from femap.batch_measuring import Batch


@click.command()
@click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("--csv", type=TABLE_PATH, help="Where to write one table of all files; - prints it.")
@click.option(
    "--out",
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where to write a table for each file. Files that are done are skipped.",
)
@click.option(
    "--format",
    type=click.Choice(["femap", "openface"]),
    default="femap",
    help="openface gives OpenFace 2's columns, for every frame.",
)
@click.option(
    "--rate", metavar="N|native", help="Rows a second (10), or native for one at each source frame."
)
@click.option("--all-faces", is_flag=True, help="Follow everyone in view.")
@rest_option
@click.option("--landmarks", is_flag=True, help="Add the mesh's 468 points.")
@mirrored_option
def measure(
    files: tuple[Path, ...],
    csv: Path | None,
    out: Path | None,
    rate: Any,
    rest: str | None,
    **others: Any,
) -> None:
    """Write the pose, gaze, blinks, speech and action units in each FILE. Nothing is stored."""
    from engine.video.ticks import RATE
    from femap.batch_measuring import Batch
    from femap.measuring import AUTO, MeasureOptions
    from webapp.settings import Settings

    if bool(csv) == bool(out):
        raise click.UsageError("Give either --csv TABLE or --out FOLDER.")
    if rate is None:
        rate = "native" if others["format"] == "openface" else RATE
    with suppress(ValueError):
        rate = float(rate)
    options = MeasureOptions(rate, auto_rest=rest == AUTO, **others)
    neutral = Path(rest) if rest and rest != AUTO else None
    settings = Settings.from_environment()
    batch = Batch(options, neutral, settings.video_limits, settings.models_dir)
    if out:
        _fill(out, files, batch)
    elif options.is_openface and len(set(files)) > 1:
        raise click.UsageError(
            "OpenFace's format does not name the recording, so several files need --out FOLDER."
        )
    elif csv:
        write_table(csv, _table(named(files), batch), [*files, neutral])


def _table(names: dict[Path, str], batch: "Batch") -> Generator[bytes, None, None]:
    """Measure the files, and yield their table in pieces. Without rows, yield no header either."""
    headers = 0
    with closing(batch.each(names)) as results, progress_bar("Reading") as progress:
        for done, ((file, name), result) in enumerate(zip(names.items(), results, strict=True)):
            with reporting(str(file)):
                report_share = partial(_show_share, progress, done, len(names), name)
                report_share(0)
                found = result(report_share)
                report(file, found.shortfall, found.notes)
                for piece in islice(found.csv, headers, None):
                    headers = 1
                    yield piece


def _show_share(
    progress: Callable[..., None], done: int, count: int, name: str, share: float
) -> None:
    progress((done + share) / count, name)


def _fill(folder: Path, files: Sequence[Path], batch: "Batch") -> None:
    """Write a table for each file into the folder, and report the outcomes."""
    counts = Counter[str]()
    outcomes = batch.into(folder, files, lambda name: progress_bar(f"Reading {name}"))
    with closing(outcomes):
        for file, state, table, shortfall, notes, error in outcomes:
            counts[state] += 1
            counts["cut off"] += bool(shortfall)
            if state == "measured":
                say(f"{file}: written to {folder / table}")
            elif state == "busy":
                say(f"{file}: waiting for another job, which is measuring it")
            report(file, shortfall, list(notes))
            if error:
                with reporting(str(file)):
                    raise error
    partial = f"; {counts['cut off']:,} could be read only in part" if counts["cut off"] else ""
    say(
        f"{folder}: {counts['measured']:,} measured, {counts['skipped']:,} skipped as done, "
        f"{counts['failed']:,} failed{partial}."
    )


COMMANDS = (measure,)
