"""Commands that look after the data and the accounts."""

import sys
from functools import partial
from pathlib import Path

import click

from webapp.cli.shell import commit, complain, open_app, progress_bar, say

HOW_TO_MEND = "Importing or uploading a recording's file again mends its missing and changed files."


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Write the whole installation to FILE. The app may go on running."""
    from webapp.maintenance.backup import back_up

    open_app()
    with progress_bar("Backing up") as progress:
        problems = back_up(file, progress)
    for problem in problems:
        complain(problem)
    if problems:
        say(HOW_TO_MEND)
    click.echo(f"Wrote {file}. It holds faces, and later erasures do not reach it.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Fill an empty installation from the backup FILE."""
    from webapp.maintenance.restore import restore

    open_app()
    with progress_bar("Restoring") as progress:
        restore(file, progress)
    click.echo(f"Restored {file}.")


@click.command()
def check() -> None:
    """Look for missing, changed and orphaned files."""
    from webapp.maintenance.backup import find_problems
    from webapp.messages import counted

    open_app()
    with progress_bar("Checking") as progress:
        problems = list(find_problems(progress))
    click.echo("\n".join(problems) or "Nothing is missing, changed or orphaned.")
    if problems:
        complain(f"The data folder has {counted(len(problems), 'problem')}. {HOW_TO_MEND}")


@click.command()
@click.argument("code", metavar="[SUBJECT]", required=False)
@click.option("--study", help="Delete this study, and erase all its subjects.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def erase(code: str | None, study: str | None, yes: bool) -> None:
    """Remove a SUBJECT with every video, face, model and result. It cannot be undone."""
    from webapp.maintenance import erasure
    from webapp.messages import counted
    from webapp.studies.service import study_named
    from webapp.subjects.erased import was_erased
    from webapp.subjects.service import find_subject, subject_coded, subjects_of

    if bool(code) == bool(study):
        raise click.UsageError("Name either a SUBJECT or a --study.")
    open_app()
    if study:
        whole = study_named(study)
        what = f"the study “{whole.name}” and its {counted(len(subjects_of(whole)), 'subject')}"
        action = partial(erasure.erase_study, whole)
    elif code and not find_subject(code) and was_erased(code):
        erasure.finish()
        click.echo(f"{code} is erased already.")
        return
    else:
        subject = subject_coded(code or "")
        what, action = subject.code, partial(erasure.erase, subject)
    if not yes:
        click.confirm(f"Erase {what} for good?", abort=True, err=True)
    action()
    click.echo(f"Erased {what}. Earlier backups and exports still hold their data.")


password_option = click.option(
    "--password-stdin", is_flag=True, help="Read the password from standard input."
)


def _password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    return click.prompt("Password", hide_input=True, confirmation_prompt=True)


@click.group()
def user() -> None:
    """Manage accounts."""


@user.command()
@click.argument("name")
@password_option
def add(name: str, password_stdin: bool) -> None:
    """Create an account."""
    from webapp.accounts.service import add_account

    open_app()
    account = add_account(name, _password(password_stdin))
    commit()
    click.echo(f"Added the account {account.name}.")


@user.command()
@click.argument("name")
@password_option
def password(name: str, password_stdin: bool) -> None:
    """Replace a forgotten password, and log the account out everywhere."""
    from webapp.accounts.service import set_password

    open_app()
    account = set_password(name, _password(password_stdin))
    commit()
    click.echo(f"{account.name} has a new password.")


COMMANDS = (backup, restore, check, erase, user)
