"""Commands on a whole study: importing its manifest and markers, and exporting it."""

import posixpath
import shlex
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import click

from webapp.cli.shell import commit, complain, open_app, progress_bar, queue_option, reporting, say

BOTH_PURPOSES = (
    "It is now stored both as calibration and for analysis, so its analysis does not test the "
    "model. If that is a mistake, remove it on its page and import it again."
)


@click.command()
@click.argument("study_name", metavar="STUDY")
@click.argument("tables", metavar="[TABLE]...", nargs=-1, type=click.Path(allow_dash=True))
@click.option("--subject", metavar="CODE", help="The one subject that the tables are for.")
@click.option("--visit", metavar="NAME", help="The one visit that they are for.")
@click.option("--recording", metavar="FILE", help="The name of the recording that they are for.")
@click.option("--onset", metavar="COLUMN", multiple=True, help="Holds when each stimulus began.")
@click.option("--duration", metavar="COLUMN", multiple=True, help="Holds how long it lasted.")
@click.option("--end", metavar="COLUMN", multiple=True, help="Holds when it ended.")
@click.option("--stimulus", metavar="COLUMN", help="Holds its name.")
@click.option("--unit", metavar="UNIT", help="The unit of those times: s, ms, 0.1ms or us.")
@click.option(
    "--column",
    "columns",
    metavar="NAME=ROLE[:UNIT]",
    multiple=True,
    help="A column's role: onset, duration, end, stimulus, subject, group, visit, recording, "
    "further (kept with each trial) or ignore.",
)
@click.option("--tier", "tiers", metavar="NAME", multiple=True, help="A tier that holds stimuli.")
@click.option(
    "--clock",
    type=click.Choice(["log", "video"]),
    help="Whether the times are a log's, which the offset moves, or the video's own.",
)
@click.option("--add", is_flag=True, help="Keep every earlier table, also one of the same name.")
@click.option("--replace", metavar="NAME", help="The earlier table that TABLE corrects.")
@click.option("--remove", metavar="NAME", help="Remove this table and its markers.")
def markers(
    study_name: str,
    tables: tuple[str, ...],
    subject: str | None,
    visit: str | None,
    recording: str | None,
    add: bool,
    replace: str | None,
    remove: str | None,
    **choice: Any,
) -> None:
    """Add each TABLE of stimulus markers to a STUDY, or list the study's tables.

    TABLE has the columns name, start and end, or comes from a stimulus program or a coding tool.
    For any other, name the columns. It is for every recording, also later ones, unless its
    columns, its name, its folder or the options narrow it. It replaces the table that came from
    the same path.
    """
    from engine.errors import InputError
    from femap.events import Choice
    from femap.files import naming
    from femap.spreadsheets import MAX_BYTES, read_bytes
    from webapp.analyses.references import ADD
    from webapp.markers import service
    from webapp.markers.checking import reach_of, read_tables
    from webapp.markers.placement import StudyMarkers
    from webapp.studies.service import study_named

    def read(name: str) -> tuple[str, bytes]:
        if name == "-":
            return "<stdin>", sys.stdin.buffer.read(MAX_BYTES + 1)
        with naming(path := Path(name)):
            return posixpath.normpath(path.absolute().as_posix()), read_bytes(path)

    given = subject, visit, recording, replace, *choice.values()
    options = [x for each in given for x in ([each] if isinstance(each, str) else each or ())]
    if (tables and remove is not None) or ((options or add) and not tables) or (add and replace):
        raise click.UsageError(
            "Give TABLE with --add, --replace or neither; or --remove NAME alone."
        )
    if not all(option.strip() for option in options):
        raise click.UsageError("An option's value is empty.")
    open_app()
    study = study_named(study_name)
    if remove is not None:
        done = service.remove_table(service.table_named(study, remove))
        commit()
        click.echo(done)
    elif tables:
        new = read_tables(list(map(read, dict.fromkeys(tables))), Choice.of(**choice))
        replaces = service.table_named(study, replace).id if replace else ADD if add else ""
        whom = {"subject": subject or "", "visit": visit or "", "recording": recording or ""}
        try:
            done, *notices = service.add_tables(study, new, whom, replaces, None)
        except service.Namesake as other:
            raise InputError(
                f"There is a table “{other.name}” from another path, so nothing was imported. Give "
                f"--replace {shlex.quote(other.name)} if this one corrects it, --add to keep both, "
                "or --subject CODE if it is one person's."
            ) from None
        commit()
        click.echo(done)
        for notice in notices:
            say(f"Note: {notice}")
    else:
        reports = StudyMarkers(study).reports()
        for stored, report in reports.items():
            click.echo("\n  ".join([f"{stored.name}: {reach_of(report)}", *report.notices]))
        if not reports:
            say("The study has no marker tables.")


@click.command()
@click.argument("study")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--with-faces", is_flag=True, help="Add each subject's representatives and mosaic.")
def export(study: str, folder: Path, with_faces: bool) -> None:
    """Write a STUDY's tables, codebook, ELAN files, figures and methods into FOLDER."""
    from webapp.cli.terminal import finishing
    from webapp.exports.contents import export_of
    from webapp.exports.packing import exporting_to, write_folder
    from webapp.measures.service import request_measures, unmeasured
    from webapp.results.service import consenting_subjects
    from webapp.studies.service import study_named

    open_app()
    study_id = (whole := study_named(study)).id
    subjects = []
    for subject in consenting_subjects(whole):
        if jobs := list(filter(None, map(request_measures, unmeasured(subject)))):
            commit()
            if any(job.is_active for job in jobs):
                subjects.append(subject)
    with finishing(subjects) as finish:
        for subject in subjects:
            finish(subject)
    with exporting_to(folder), export_of(study_id, with_faces) as contents:
        with progress_bar("Exporting") as progress:
            write_folder(folder, contents.files, progress)
        for notice in contents.notices:
            say(f"Note: {notice}")
    click.echo(f"Exported to {folder}.")


@click.command("import")
@click.argument("manifest", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--include-erased", is_flag=True, help="Also import subjects that were erased.")
@queue_option
def import_(manifest: Path, include_erased: bool, queue: bool) -> None:
    """Store the videos and stills that MANIFEST lists, and find their categories.

    MANIFEST is a CSV or xlsx table with the columns subject and file, and optionally expression,
    pattern, study, visit, purpose, offset, group, consent_date, consent_scope and keep_until.
    For conversations it has pair, and optionally condition and face (left or right).
    """
    from femap.spreadsheets import MAX_BYTES
    from webapp.cli.terminal import finishing
    from webapp.imports.importing import ErasedSubject, import_entry, read_manifest
    from webapp.markers.offsets import take_listed_offset
    from webapp.messages import counted
    from webapp.pairs.service import StudyPairs
    from webapp.recordings.quality import concerns_about, quality_reports
    from webapp.settings import settings

    open_app(queue)
    with manifest.open("rb") as file:
        entries, problems = read_manifest(file.read(MAX_BYTES + 1), settings().max_manifest_rows)
    for problem in problems:
        complain(problem)
    stored, erased = [], Counter[str]()
    for entry in entries:
        with reporting(f"Row {entry.row}, {entry.file}"):
            try:
                recording, is_new = import_entry(entry, manifest.parent, include_erased)
                stored.append((entry, recording, is_new))
                note = take_listed_offset(recording, entry.offset)
                commit()
                if note:
                    say(f"Note: Row {entry.row}, {entry.file}: It {note}.")
            except ErasedSubject as refusal:
                erased[str(refusal)] += 1
    for cause, rows in erased.items():
        complain(
            f"{cause} Left out: {counted(rows, 'row')}. If this is someone else, or they have "
            "consented again, pass --include-erased."
        )
    if not queue:
        subjects = dict.fromkeys(recording.subject for _, recording, _ in stored)
        with finishing(subjects) as finish:
            for subject in subjects:
                with reporting():
                    finish(subject)
    reports = quality_reports(recording for _, recording, _ in stored)
    for entry, recording, _ in stored:
        about, concerns = f"Row {entry.row}, {entry.file}", concerns_about(recording, reports)
        if recording.for_analysis and recording.whole_segment:
            concerns.append(BOTH_PURPOSES)
        if fault := (entry.shows and recording.refusal) or recording.shortfall:
            complain(f"{about}: {fault}")
        if concerns and not (entry.shows and recording.refusal):
            say(f"Note: {about}: {' '.join(concerns)}")
    for study in dict.fromkeys(
        recording.study for entry, recording, _ in stored if entry.seat.pair
    ):
        for problem in StudyPairs(study).problems(with_waiting=False):
            say(f"Note: {problem}")
    new = sum(is_new for _, _, is_new in stored)
    click.echo(f"Imported {counted(new, 'recording')}; {len(stored) - new} already there.")


COMMANDS = (import_, markers, export)
