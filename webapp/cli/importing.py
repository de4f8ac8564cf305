"""The command that imports a manifest."""

from pathlib import Path

import click

from webapp.cli.shell import complain, open_app, queue_option, reporting, say


@click.command("import")
@click.argument("manifest", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@queue_option
def import_(manifest: Path, queue: bool) -> None:
    """Store the videos and stills that MANIFEST lists, and find their categories.

    MANIFEST is a CSV or xlsx table with the columns subject and file, and optionally expression,
    pattern, study, visit, purpose, group, consent_date, consent_scope and keep_until.
    """
    from engine.quality import Finding
    from webapp.cli.work import finish_jobs
    from webapp.messages import counted
    from webapp.recordings.quality import concerns_about, quality_reports
    from webapp.settings import settings
    from webapp.tables import LARGEST_BYTES
    from webapp.workflows.study.importing import import_entry
    from webapp.workflows.study.manifest import read_manifest

    open_app(queue)
    with manifest.open("rb") as file:
        entries, problems = read_manifest(
            file.read(LARGEST_BYTES + 1), settings().max_manifest_rows
        )
    for problem in problems:
        complain(problem)
    stored = []
    for entry in entries:
        with reporting(f"Row {entry.row}, {entry.file}"):
            stored.append((entry, *import_entry(entry, manifest.parent)))
    reports: dict[str, list[Finding]] = {}
    if not queue:
        for subject in dict.fromkeys(recording.subject for _, recording, _ in stored):
            with reporting():
                finish_jobs(subject)
                reports |= quality_reports(subject)
    for entry, recording, _ in stored:
        if recording.id not in reports:
            continue
        about, refusal = (
            f"Row {entry.row}, {entry.file}",
            recording.refusal if entry.shows else None,
        )
        if fault := refusal or recording.shortfall:
            complain(f"{about}: {fault}")
        elif entry.shows is None and recording.whole_segment:
            complain(f"{about}: It is stored as calibration too. Remove it, and import it again.")
        elif concerns := concerns_about(recording, reports):
            say(f"Note: {about}: {' '.join(concerns)}")
    new = sum(is_new for _, _, is_new in stored)
    click.echo(f"Imported {counted(new, 'recording')}; {len(stored) - new} already there.")


COMMANDS = (import_,)
