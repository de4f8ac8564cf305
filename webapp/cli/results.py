"""Commands that give results."""

from itertools import chain
from pathlib import Path
from typing import BinaryIO

import click

from webapp.cli.shell import complain, open_app, progress_bar, queue_option, reporting, say


@click.command()
@click.argument("code", metavar="SUBJECT")
@click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "--csv", "out", type=click.File("wb"), help="Where to write the frame table; - prints it."
)
@queue_option
def analyze(code: str, files: tuple[Path, ...], out: BinaryIO | None, queue: bool) -> None:
    """Read each FILE with SUBJECT's latest model, and write the frame table."""
    from webapp.analyses.service import analyses_of, request_analysis, trained_model, trained_on
    from webapp.analyses.tables import frame_header, frame_rows
    from webapp.cli.work import finish_jobs
    from webapp.csv_output import csv_pieces
    from webapp.recordings.quality import concerns_about, quality_reports
    from webapp.recordings.service import add_recording, shown_name
    from webapp.subjects.service import subject_coded
    from webapp.training.service import is_stale

    if bool(out) == queue:
        raise click.UsageError("Give either --csv OUT or --queue.")
    open_app(queue)
    subject = subject_coded(code)
    if is_stale(trained_model(subject)):
        say("Note: labels or recordings have changed since the model was trained.")
    stored = []
    for file in dict.fromkeys(files):
        with reporting(str(file)):
            recording, _ = add_recording(subject, file, file.name, None)
            request_analysis(recording)
            stored.append((file, recording))
    if out is None:
        return

    finish_jobs(subject)
    model, analyses = trained_model(subject), analyses_of(subject)
    reports, tables = quality_reports(recording for _, recording in stored), []
    for file, recording in stored:
        analysis = analyses.get(recording.id)
        if analysis is None or analysis.model is not model:
            continue  # its job has said why
        tables.append(frame_rows(analysis, model.labels, shown_name(file.name)))
        if recording.shortfall:
            complain(f"{file}: {recording.shortfall}")
        for concern in concerns_about(recording, reports):
            say(f"Note: {file}: {concern}")
        if trained_on(analysis):
            say(f"Note: the model was trained on {file}, so these rows do not test it.")
    if tables:
        out.writelines(csv_pieces(frame_header(model.labels), chain(*tables)))


@click.command()
@click.argument("study")
@click.argument("table", type=click.File("rb"))
def markers(study: str, table: BinaryIO) -> None:
    """Place the stimulus markers in TABLE on a STUDY's analysed recordings.

    TABLE has the columns name, start and end, and optionally subject, visit and recording.
    """
    from webapp.messages import counted
    from webapp.studies.service import study_named
    from webapp.tables import LARGEST_BYTES
    from webapp.workflows.study.markers import import_markers

    open_app()
    data = table.read(LARGEST_BYTES + 1)
    added, problems = import_markers(study_named(study), data, Path(table.name).name, None)
    for problem in problems:
        complain(problem)
    click.echo(f"Added {counted(added, 'marker')}.")


@click.command()
@click.argument("study")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--with-faces", is_flag=True, help="Add each subject's representatives and mosaic.")
def export(study: str, folder: Path, with_faces: bool) -> None:
    """Write a STUDY's tables, codebook, ELAN files, figures and methods into FOLDER."""
    from webapp.studies.service import study_named
    from webapp.workflows.export.contents import export_files
    from webapp.workflows.export.packing import write_folder

    open_app()
    files = export_files(study_named(study), with_faces)
    with progress_bar("Exporting") as progress:
        write_folder(folder, files, progress)
    click.echo(f"Exported to {folder}.")


COMMANDS = (analyze, markers, export)
