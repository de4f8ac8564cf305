"""The command that imports a manifest."""

from collections import Counter
from pathlib import Path

import click

from webapp.cli.shell import complain, open_app, queue_option, reporting, say

BOTH_PURPOSES = (
    "It is now stored both as calibration and for analysis, so its analysis does not test the "
    "model. If that is a mistake, remove it on its page and import it again."
)


@click.command("import")
@click.argument("manifest", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--include-erased", is_flag=True, help="Also import subjects that were erased.")
@queue_option
def import_(manifest: Path, include_erased: bool, queue: bool) -> None:
    """Store the videos and stills that MANIFEST lists, and find their categories.

    MANIFEST is a CSV or xlsx table with the columns subject and file, and optionally expression,
    pattern, study, visit, purpose, group, consent_date, consent_scope and keep_until.
    """
    from femap.spreadsheets import MAX_BYTES
    from webapp.cli.terminal import finish_jobs
    from webapp.imports.importing import ErasedSubject, import_entry
    from webapp.imports.manifest import read_manifest
    from webapp.messages import counted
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
                stored.append((entry, *import_entry(entry, manifest.parent, include_erased)))
            except ErasedSubject as refusal:
                erased[str(refusal)] += 1
    for cause, rows in erased.items():
        complain(
            f"{cause} Left out: {counted(rows, 'row')}. If this is someone else, or they have "
            "consented again, pass --include-erased."
        )
    if not queue:
        for subject in dict.fromkeys(recording.subject for _, recording, _ in stored):
            with reporting():
                finish_jobs(subject)
    reports = quality_reports(recording for _, recording, _ in stored)
    for entry, recording, _ in stored:
        about, concerns = f"Row {entry.row}, {entry.file}", concerns_about(recording, reports)
        if recording.for_analysis and recording.whole_segment:
            concerns.append(BOTH_PURPOSES)
        if fault := (entry.shows and recording.refusal) or recording.shortfall:
            complain(f"{about}: {fault}")
        if concerns and not (entry.shows and recording.refusal):
            say(f"Note: {about}: {' '.join(concerns)}")
    new = sum(is_new for _, _, is_new in stored)
    click.echo(f"Imported {counted(new, 'recording')}; {len(stored) - new} already there.")


COMMANDS = (import_,)
