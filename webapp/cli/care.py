"""Commands that look after the data."""

from pathlib import Path

import click

from webapp.cli.shell import complain, open_app, progress_bar


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Write the whole installation to FILE. The app may go on running."""
    from webapp.workflows.care.backup import back_up

    open_app()
    with progress_bar("Backing up") as progress:
        missing = back_up(file, progress)
    for path in missing:
        complain(f"{path} is missing, so the backup lacks it.")
    click.echo(f"Wrote {file}. It holds faces, and later erasures do not reach it.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Fill an empty installation from the backup FILE."""
    from webapp.workflows.care.restore import restore

    open_app()
    with progress_bar("Restoring") as progress:
        restore(file, progress)
    click.echo(f"Restored {file}.")


@click.command()
def check() -> None:
    """Look for missing, changed and orphaned files."""
    from webapp.messages import counted
    from webapp.workflows.care.check import find_problems

    open_app()
    with progress_bar("Checking") as progress:
        problems = list(find_problems(progress))
    click.echo("\n".join(problems) or "Nothing is missing, changed or orphaned.")
    if problems:
        complain(f"The data folder has {counted(len(problems), 'problem')}.")


@click.command()
@click.argument("code", metavar="SUBJECT")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def erase(code: str, yes: bool) -> None:
    """Remove a SUBJECT with every video, face, model and result. It cannot be undone."""
    from webapp.subjects.service import subject_coded
    from webapp.workflows.care.erasure import erase

    open_app()
    subject = subject_coded(code)
    if not yes:
        click.confirm(f"Erase {subject.code} for good?", abort=True, err=True)
    erase(subject)
    click.echo(f"Erased {code}. Earlier backups and exports still hold their data.")


COMMANDS = (backup, restore, check, erase)
