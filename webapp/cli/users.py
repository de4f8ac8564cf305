"""Commands for accounts."""

import sys

import click

from webapp.cli.shell import commit, open_app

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


COMMANDS = (user,)
