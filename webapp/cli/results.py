"""Commands on a whole study: its markers and its export."""

from pathlib import Path
from typing import BinaryIO

import click

from webapp.cli.shell import commit, open_app, progress_bar, say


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
    from femap.names import shown_name
    from femap.spreadsheets import MAX_BYTES
    from webapp.analyses.span_tables import ADD
    from webapp.markers import service
    from webapp.markers.reports import study_reports
    from webapp.studies.service import study_named
    from webapp.subjects.service import subjects_of

    if (table and remove is not None) or (replace is not None and not table):
        raise click.UsageError("Give TABLE, TABLE with --replace NAME, or --remove NAME alone.")
    open_app()
    study = study_named(study_name)
    if remove is not None:
        done = service.remove_table(service.table_named(study, remove))
        commit()
        click.echo(done)
    elif table:
        data, name = table.read(MAX_BYTES + 1), shown_name(Path(table.name).name)
        new = service.read_markers(study, data, name)
        if replace is None:
            old = service.earlier_version(study, new)
        else:
            old = service.table_named(study, replace)
        done, *notices = service.add_table(study, new, None, old.id if old else ADD)
        commit()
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
    from webapp.exports.contents import export_of
    from webapp.exports.packing import write_folder
    from webapp.studies.service import study_named

    open_app()
    study_id = study_named(study).id
    # Two exports into one folder would mix their files.
    with storage.lock("export"), export_of(study_id, with_faces) as contents:
        with progress_bar("Exporting") as progress:
            write_folder(folder, contents.files, progress)
        for notice in contents.notices:
            say(f"Note: {notice}")
    click.echo(f"Exported to {folder}.")


COMMANDS = (markers, export)
