"""Commands that look after the data and the accounts."""

import sys
from functools import partial
from pathlib import Path

import click

from webapp.cli.shell import (
    commit,
    complain,
    json_option,
    open_app,
    open_database,
    print_json,
    progress_bar,
    say,
)

HOW_TO_REPAIR = (
    "Importing or uploading a recording's file again repairs its missing and changed files."
)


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
        say(HOW_TO_REPAIR)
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
        complain(f"The data folder has {counted(len(problems), 'problem')}. {HOW_TO_REPAIR}")


@click.command()
@click.argument("study")
@click.option("--free", "frees", is_flag=True, help="Remove what is listed as able to go.")
@click.option("--keep-previews", is_flag=True, help="Leave the previews out of that list.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@json_option
def disk(study: str, frees: bool, keep_previews: bool, yes: bool, as_json: bool) -> None:
    """Show what a STUDY takes on disk, and what can be freed."""
    from webapp.maintenance.freeing import DiskReport, costs_of, free, total_of
    from webapp.messages import file_size
    from webapp.studies.service import study_named

    if as_json and (frees or keep_previews):
        raise click.UsageError("--json only reports. Give it without the other options.")
    open_app()
    report = DiskReport.of(study_named(study))
    commit()  # so that no transaction stays open during the prompt
    if as_json:
        print_json(report.as_json())
        return
    for content, used, _ in report.by_content:
        click.echo(f"{file_size(used):>9}  {content.heading}")
    click.echo(f"{file_size(report.total):>9}  In all\n")
    if report.busy:
        say(f"Left alone until their jobs end: {', '.join(report.busy)}.")
    if not (items := report.chosen(keep_previews)):
        click.echo(f"Nothing can be freed{' just now' if report.busy else ''}.")
        return
    click.echo(f"{file_size(total_of(items))} can be freed{'' if frees else ' with --free'}:")
    for item in items:
        code = report.codes[item.subject_id]
        click.echo(f"{file_size(item.size):>9}  {code}: {item.description}")
    click.echo(costs_of(items))
    if frees:
        if not yes:
            click.confirm("Free these?", abort=True, err=True)
        click.echo(free(items))


@click.command()
@click.argument("code", metavar="[SUBJECT]", required=False)
@click.option("--study", help="Delete this study, and erase all its subjects.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def erase(code: str | None, study: str | None, yes: bool) -> None:
    """Remove a SUBJECT with every video, face, model and result. It cannot be undone."""
    from webapp.maintenance import erasure
    from webapp.messages import counted
    from webapp.recordings.service import sharing_videos, some_of
    from webapp.studies.service import all_studies, study_named
    from webapp.subjects.erased import was_erased
    from webapp.subjects.service import find_subject, subject_coded, subjects_of

    if bool(code) == bool(study):
        raise click.UsageError("Name either a SUBJECT or a --study.")
    open_app()
    if study:
        whole = study_named(study)
        what = f"the study “{whole.name}” and its {counted(len(subjects_of(whole)), 'subject')}"
        going, action = subjects_of(whole), partial(erasure.erase_study, whole)
    elif code and not find_subject(code) and was_erased(code):
        erasure.finish()
        click.echo(f"{code} is erased already.")
        return
    else:
        subject = subject_coded(code or "")
        what, going, action = subject.code, [subject], partial(erasure.erase, subject)
    sharing = {other for each in going for other in sharing_videos(each, all_studies())}
    others = sorted(sharing - {each.code for each in going})
    if not yes:
        click.confirm(f"Erase {what} for good?", abort=True, err=True)
    action()
    click.echo(f"Erased {what}. Earlier backups and exports still hold their data.")
    if others:
        click.echo(f"Video of theirs is still stored for {some_of(others)}. Remove it there too.")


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

    open_database()
    account = add_account(name, _password(password_stdin))
    commit()
    click.echo(f"Added the account {account.name}.")


@user.command()
@click.argument("name")
@password_option
def password(name: str, password_stdin: bool) -> None:
    """Replace a forgotten password, and log the account out everywhere."""
    from webapp.accounts.service import set_password

    open_database()
    account = set_password(name, _password(password_stdin))
    commit()
    click.echo(f"{account.name} has a new password.")


COMMANDS = (backup, restore, check, disk, erase, user)
