"""What all commands share: the app, messages on standard error, and the exit code."""

import atexit
import errno
import gc
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from webapp.workers.processes import limit_thread_pools

if TYPE_CHECKING:
    from flask import Flask

queue_option = click.option(
    "--queue", is_flag=True, help="Hand the work to the workers instead of doing it here."
)
rest_option = click.option(
    "--rest",
    metavar="FILE|auto",
    help="The person's neutral face: a video, a still or their .femap model. auto estimates it.",
)
mirrored_option = click.option(
    "--mirrored", is_flag=True, help="The camera mirrors, as selfie cameras may."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


class Commands(click.Group):
    """A command group that prints errors without a traceback, and exits 1 after any bad input."""

    def invoke(self, context: click.Context) -> None:
        limit_thread_pools()
        atexit.register(gc.freeze)  # skips a slow garbage collection at exit
        with reporting():
            super().invoke(context)
        if context.meta.get("complaints"):
            context.exit(1)


def say(message: str) -> None:
    click.echo(message, err=True)


def complain(message: str) -> None:
    """Print an error and carry on. The command will exit with status 1."""
    say(f"Error: {message}")
    click.get_current_context().meta.setdefault("complaints", []).append(message)


def has_met_full_disk() -> bool:
    """Return whether any input of this command, or any of its jobs, failed for lack of space."""
    from webapp.messages import DISK_FULL

    causes = DISK_FULL, os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT)
    complaints = click.get_current_context().meta.get("complaints", ())
    return any(cause in complaint for complaint in complaints for cause in causes)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value))


@contextmanager
def reporting(about: str = "") -> Iterator[None]:
    """Catch an expected error in the block, roll back, and report it with `complain`."""
    prefix = f"{about}: " if about else ""
    try:
        yield
    except (BrokenPipeError, click.ClickException, click.exceptions.Exit):
        raise
    except Exception as error:
        if (cause := _describe(error)) is None:
            raise
        _roll_back()
        complain(prefix + cause)


def _describe(error: Exception) -> str | None:
    from webapp.messages import cause_of

    if isinstance(error, OSError) and error.errno:
        return f"{os.strerror(error.errno)}{f' ({error.filename})' if error.filename else ''}."
    return str(error) if isinstance(error, OSError) else cause_of(error)


def _roll_back() -> None:
    from flask import has_app_context

    from webapp.database import db

    if has_app_context():
        db.session.rollback()


def open_app(queue: bool = False) -> None:
    """Create the app, and stay in its context until the command ends."""
    with _starting():
        from webapp.app import create_app

        _enter(create_app(send_jobs=queue, with_views=False))


def open_database() -> None:
    """Open the database without the full app, which is quicker than `open_app`.

    Only the tables that the command has imported are known.
    """
    with _starting():
        from flask import Flask

        from webapp import base_app

        base_app.init_app(app := Flask(__name__), settings=None, send_jobs=False)
        _enter(app)


@contextmanager
def _starting() -> Iterator[None]:
    """Pause garbage collection during imports, which make many objects and little garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _enter(app: "Flask") -> None:
    from webapp.exports.packing import tidy_up_export
    from webapp.maintenance.leftovers import tidy_up

    click.get_current_context().find_root().with_resource(app.app_context())
    tidy_up()
    tidy_up_export()


def commit() -> None:
    """Commit the session, which services leave to the command."""
    from webapp.database import db

    db.session.commit()


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[..., None]]:
    """Show a progress bar on standard error, and yield its `update(share, stage="")` function."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    text = TextColumn("{task.description}", markup=False)
    stage = TextColumn("{task.fields[stage]}", markup=False, style="dim")
    columns = (text, BarColumn(20), TaskProgressColumn(), stage)
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        line = bar.add_task(title, total=1, stage="")
        yield lambda share, stage="": bar.update(line, completed=share, stage=stage)
        bar.update(line, completed=1, stage="")
