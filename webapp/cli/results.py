"""Commands that give results."""

import posixpath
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
    from webapp.recordings.paths import path_parts, shortest_names, source_path
    from webapp.recordings.quality import concerns_about, quality_reports
    from webapp.recordings.service import add_recording, recordings_of, shown_name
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
            recording, _ = add_recording(subject, file, _full_path(file), None)
            request_analysis(recording)
            stored.append((file, recording))
    if out is None:
        return

    finish_jobs(subject)
    model, analyses = trained_model(subject), analyses_of(subject)
    reports, tables = quality_reports(recording for _, recording in stored), []
    # A file that is stored already under another name keeps the one that it was given here.
    given = [tuple(map(shown_name, path_parts(_full_path(file)))) for file, _ in stored]
    others = set(recordings_of(subject)) - {recording for _, recording in stored}
    names = shortest_names([*given, *map(source_path, others)])
    for (file, recording), name in zip(stored, names, strict=False):
        analysis = analyses.get(recording.id)
        if analysis is None or analysis.model is not model:
            continue  # its job has said why
        tables.append(frame_rows(analysis, model.labels, name))
        if recording.shortfall:
            complain(f"{file}: {recording.shortfall}")
        for concern in concerns_about(recording, reports):
            say(f"Note: {file}: {concern}")
        if trained_on(analysis):
            say(f"Note: the model was trained on {file}, so these rows do not test it.")
    if tables:
        out.writelines(csv_pieces(frame_header(model.labels), chain(*tables)))


def _full_path(file: Path) -> str:
    return posixpath.normpath(file.absolute().as_posix())


@click.command()
@click.argument("study_name", metavar="STUDY")
@click.argument("table", type=click.File("rb"), required=False)
@click.option("--replace", metavar="NAME", help="The earlier table that TABLE corrects.")
@click.option("--remove", metavar="NAME", help="Remove this table and its markers.")
def markers(
    study_name: str, table: BinaryIO | None, replace: str | None, remove: str | None
) -> None:
    """Add a TABLE of stimulus markers to a STUDY, or list the study's tables.

    TABLE has the columns name, start and end, and optionally subject, group, visit and recording.
    It replaces a table of the same name, and also applies to recordings that are added later.
    """
    from webapp.analyses.forms import ADD
    from webapp.markers import service
    from webapp.markers.reports import study_reports
    from webapp.recordings.service import shown_name
    from webapp.studies.service import study_named
    from webapp.subjects.service import subjects_of
    from webapp.tables import MAX_BYTES

    if (table and remove is not None) or (replace is not None and not table):
        raise click.UsageError("Give TABLE, TABLE with --replace NAME, or --remove NAME alone.")
    open_app()
    study = study_named(study_name)
    if remove is not None:
        click.echo(service.remove_table(service.table_named(study, remove)))
    elif table:
        data, name = table.read(MAX_BYTES + 1), shown_name(Path(table.name).name)
        new = service.read_markers(study, data, name)
        if replace is None:
            old = service.earlier_version(study, new)
        else:
            old = service.table_named(study, replace)
        done, *notices = service.add_table(study, new, None, old.id if old else ADD)
        click.echo(done)
        for notice in notices:
            say(f"Note: {notice}")
    else:
        reports = study_reports(study, subjects_of(study))
        for stored, report in reports.items():
            click.echo("\n  ".join([f"{stored.name}: {report.reach}", *report.notices]))
        if not reports:
            say("The study has no marker tables.")


@click.command()
@click.argument("study")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--with-faces", is_flag=True, help="Add each subject's representatives and mosaic.")
def export(study: str, folder: Path, with_faces: bool) -> None:
    """Write a STUDY's tables, codebook, ELAN files, figures and methods into FOLDER."""
    from webapp import storage
    from webapp.studies.service import study_named
    from webapp.workflows.export.contents import export_of
    from webapp.workflows.export.packing import write_folder

    open_app()
    study_id = study_named(study).id
    # Two exports into one folder would mix their files.
    with storage.lock("export"), export_of(study_id, with_faces) as contents:
        with progress_bar("Exporting") as progress:
            write_folder(folder, contents.files, progress)
        for notice in contents.notices:
            say(f"Note: {notice}")
    click.echo(f"Exported to {folder}.")


COMMANDS = (analyze, markers, export)
