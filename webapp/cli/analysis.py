"""Commands that read new video with a model, and write a model to a file."""

import codecs
import posixpath
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from webapp.cli.shell import (
    commit,
    complain,
    has_met_full_disk,
    open_app,
    progress_bar,
    queue_option,
    reporting,
    say,
)

if TYPE_CHECKING:
    from engine.face.weights import FaceWeights
    from engine.types import Progress
    from engine.video.ticks import VideoLimits
    from femap.analysis import Analysis
    from femap.model import Model

SUFFIX = ".femap"
TABLE_PATH = click.Path(dir_okay=False, readable=False, allow_dash=True, path_type=Path)


@click.command()
@click.argument("model", metavar="SUBJECT|MODEL.femap")
@click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("--csv", "out", type=TABLE_PATH, help="Where to write the frame table; - prints it.")
@click.option("--confirm", is_flag=True, help="Vouch that each FILE shows the model's person.")
@queue_option
def analyze(
    model: str, files: tuple[Path, ...], out: Path | None, confirm: bool, queue: bool
) -> None:
    """Read each FILE with a model, and write the frame table.

    With a SUBJECT, their latest model reads it, and the file and its analysis are stored in their
    study. With a MODEL.femap file, nothing is stored.
    """
    from femap.analysis import frame_columns
    from femap.columns import csv_pieces

    if bool(out) == queue:
        raise click.UsageError("Give either --csv OUT or --queue.")
    is_model_file = model.lower().endswith(SUFFIX)
    if is_model_file and queue:
        raise click.UsageError("A model file stores nothing, so it needs --csv OUT.")
    distinct = list(dict.fromkeys(files))

    def pieces() -> Generator[bytes, None, None]:
        if is_model_file:
            analyses = list(_by_model_file(model, distinct, confirm))
        else:
            analyses = list(_by_subject(model, distinct, confirm, queue=False))
        if analyses:
            parts = (part for analysis in analyses for part in analysis.frame_parts())
            yield from csv_pieces(frame_columns(analyses[0].labels), parts)

    if out:
        write_table(out, pieces(), [*files, Path(model) if is_model_file else None])
    else:
        list(_by_subject(model, distinct, confirm, queue=True))


def write_table(
    out: Path, pieces: Generator[bytes, None, None], inputs: Iterable[Path | None]
) -> None:
    """Write a command's table to `out`, or to standard output if that is "-".

    `pieces` should do its work lazily, so that a bad `out` is refused before the work starts.
    """
    from engine.errors import InputError
    from femap.files import first_bytes, write_output

    def whole() -> Iterator[bytes]:
        yield from pieces
        if earlier and has_met_full_disk():  # good files are missing from the new table
            raise InputError(f"A disk is full, so {out} is left as it was.")

    with closing(pieces):
        if str(out) == "-":
            with click.open_file("-", "wb") as stdout:
                stdout.writelines(pieces)
                stdout.flush()  # a failure at exit would go unreported
            return
        earlier = first_bytes(out, 4096)
        if out.is_file() and any(f and f.exists() and f.samefile(out) for f in inputs):
            raise click.UsageError(f"{out} is one of the files to read. Give --csv another name.")
        if earlier and not _is_table(out, earlier):
            raise click.UsageError(
                f"{out} is not a table, so it is left as it is. Give --csv the name of the table "
                "to write, as in --csv table.csv."
            )
        write_output(out, whole())


def _is_table(path: Path, head: bytes) -> bool:
    """Return whether the file is text with a table's suffix, or has one of our tables' headers."""
    if path.suffix.lower() in (".csv", ".tsv"):
        return b"\0" not in head or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    names = set(head.splitlines()[0].split(b","))
    return {b"recording", b"time_s"} <= names or {b"face_id", b"timestamp"} <= names


def _by_model_file(path: str, files: list[Path], confirm: bool) -> Iterator["Analysis"]:
    from femap.batches import read_each
    from femap.face_models import face_weights
    from femap.loading import load
    from webapp.settings import Settings

    model, settings = load(path), Settings.from_environment()
    read = partial(_read, model, face_weights(settings.models_dir), settings.video_limits, confirm)
    with closing(read_each(read, files)) as results:
        for (file, name), result in zip(named(files).items(), results, strict=True):
            with reporting(str(file)):
                with progress_bar(f"Reading {name}") as progress:
                    analysis, cut_off, concerns = result(progress)
                report(file, cut_off, [concern for concern in concerns if concern != cut_off])
                yield replace(analysis, recording=name)


def _read(
    model: "Model",
    weights: "FaceWeights",
    limits: "VideoLimits",
    confirm: bool,
    file: Path,
    progress: "Progress",
) -> tuple["Analysis", str | None, list[str]]:
    from femap.notes import shortfall

    analysis, reading = model.read(file, weights, progress, limits, confirmed=confirm)
    cut_off = shortfall(reading.ticks, reading.missing_seconds)
    return analysis, cut_off, model.concerns(file, analysis, reading)


def _by_subject(code: str, files: list[Path], confirm: bool, queue: bool) -> Iterator["Analysis"]:
    from femap.names import shortest_names
    from femap.notes import TRAINED_ON
    from webapp.analyses.service import analyses_of, request_analysis, trained_on
    from webapp.cli.terminal import finish_jobs
    from webapp.imports.storing import add_recording
    from webapp.recordings.quality import concerns_about, quality_reports
    from webapp.recordings.service import recordings_of, set_confirmed, source_path
    from webapp.subjects.service import subject_coded
    from webapp.training.service import is_stale, trained_model

    open_app(queue)
    subject = subject_coded(code)
    if is_stale(first := trained_model(subject)):
        say("Note: labels or recordings have changed since the model was trained.")
    stored = {}
    for file in files:
        with reporting(str(file)):
            recording, _ = add_recording(subject, file, _full_path(file), None)
            if confirm:
                set_confirmed(recording, True)
            request_analysis(recording)
            commit()
            stored[file] = recording
    if queue:
        return

    finish_jobs(subject)
    model, analyses = trained_model(subject), analyses_of(subject)
    if model is not first and model.upgrade_note:
        say(f"Note: {model.upgrade_note}")
    reports = quality_reports(stored.values())
    # Name each file as it was given here, even if it is already stored under another name.
    others = set(recordings_of(subject)) - set(stored.values())
    names = shortest_names([*map(name_parts, stored), *map(source_path, others)])
    for (file, recording), name in zip(stored.items(), names, strict=False):
        analysis = analyses.get(recording.id)
        if analysis and analysis.model is model:  # otherwise its job has reported the failure
            notes = [TRAINED_ON] if trained_on(analysis) else []
            report(file, recording.shortfall, concerns_about(recording, reports) + notes)
            yield analysis.open(name)


def report(file: Path, cut_off: str | None, concerns: list[str]) -> None:
    if cut_off:
        complain(f"{file}: {cut_off}")
    for concern in concerns:
        say(f"Note: {file}: {concern}")


def _full_path(file: Path) -> str:
    return posixpath.normpath(file.absolute().as_posix())


def named(files: Iterable[Path]) -> dict[Path, str]:
    """Map each distinct file to the shortest name that tells it from the others."""
    from femap.names import shortest_names

    distinct = list(dict.fromkeys(files))
    return dict(zip(distinct, shortest_names(list(map(name_parts, distinct))), strict=True))


def name_parts(file: Path) -> tuple[str, ...]:
    from femap.names import path_parts, shown_name

    return tuple(map(shown_name, path_parts(_full_path(file))))


@click.command()
@click.argument("code", metavar="SUBJECT")
@click.argument("file", metavar="FILE.femap", type=click.Path(dir_okay=False, path_type=Path))
def save(code: str, file: Path) -> None:
    """Write SUBJECT's latest model to a file, for `femap analyze` or `femap.load`."""
    from engine.errors import InputError
    from femap.face_store import DamagedFaces
    from webapp.cli.terminal import finish_jobs
    from webapp.maintenance.repair import request_repair
    from webapp.measures.service import request_calibration
    from webapp.subjects.service import subject_coded
    from webapp.training.fitting import portable_model
    from webapp.training.service import is_stale, request_upgrade, trained_model

    if file.suffix.lower() != SUFFIX:
        raise click.UsageError(f"The file's name must end in {SUFFIX}.")
    open_app()
    subject = subject_coded(code)
    is_old = request_upgrade(trained_model(subject))
    if request_calibration(subject) or is_old:
        commit()
        if finish_jobs(subject) and is_old:
            say(f"Note: {trained_model(subject).upgrade_note}")
    if is_stale(model := trained_model(subject)):
        say("Note: labels or recordings have changed since the model was trained.")
    while True:
        try:
            return portable_model(model).save(file)
        except DamagedFaces as damage:
            said = request_repair(damage.folder)
            commit()
            if not finish_jobs(subject):
                raise InputError(said) from None


@click.command()
@click.argument("study")
@queue_option
def reanalyze(study: str, queue: bool) -> None:
    """Analyse again the recordings of a STUDY that an earlier version analysed.

    Each model is first trained again from its labels.
    """
    from webapp.analyses.service import request_reanalysis
    from webapp.cli.terminal import finishing
    from webapp.messages import counted
    from webapp.studies.service import study_named
    from webapp.subjects.service import subjects_of

    open_app(queue)
    counts = {}
    for subject in subjects_of(study_named(study)):
        if count := request_reanalysis(subject):
            counts[subject] = count
        commit()
    if not counts:
        click.echo("No analysis comes from an earlier version.")
    elif not queue:
        with finishing(counts) as finish:
            for subject in filter(finish, counts):
                click.echo(f"{subject.code}: analysed {counted(counts[subject], 'recording')}.")


@click.command("confirm")
@click.argument("code", metavar="SUBJECT")
@click.argument("names", metavar="RECORDING...", nargs=-1, required=True)
@click.option("--undo", is_flag=True, help="Take the confirmation back.")
def confirm_(code: str, names: tuple[str, ...], undo: bool) -> None:
    """Vouch that each RECORDING shows SUBJECT, so that its rows are not doubted.

    Give a stored recording's name, or the path of its file.
    """
    from webapp.recordings.service import name_of, recording_named, set_confirmed
    from webapp.steps import advance
    from webapp.subjects.service import subject_coded

    open_app()
    subject = subject_coded(code)
    for name in names:
        with reporting():
            set_confirmed(recording := recording_named(subject, name), not undo)
            advance(subject)
            commit()
            state = "no longer confirmed" if undo else "confirmed"
            click.echo(f"{name_of(recording)} is {state} as {subject.code}.")


COMMANDS = (analyze, confirm_, reanalyze, save)
