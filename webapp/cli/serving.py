"""Commands that run the app: the server, the workers, and what they need."""

import logging
import signal
import socket
import sys
import time
from dataclasses import replace

import click

from engine.errors import InputError
from femap.parallel import forgo_helpers, process_count
from webapp.cli.shell import json_option, open_database, print_json, say


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
def serve(host: str, port: int) -> None:
    """Run the web app with its workers."""
    import waitress

    from webapp.app import create_server_app
    from webapp.security import MAX_BODY_BYTES
    from webapp.settings import Settings
    from webapp.workers.processes import supervise_workers

    process_count()  # fail now, or a bad setting would end each worker as it starts
    listener = _listen(host, port)
    # Werkzeug can trust neither a wildcard nor an IPv6 address as a host name.
    name = "localhost" if host == "0.0.0.0" or ":" in host else host
    address = f"http://{name}:{listener.getsockname()[1]}"
    settings = Settings.from_environment()
    say(f"FEMap Lab is starting at {address} with its data in {settings.data_dir}")
    app = create_server_app(address, replace(settings, hosts=(*settings.hosts, name)))
    supervise_workers()
    # It would warn on every page of faces.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    waitress.serve(
        app,
        sockets=[listener],
        threads=8,
        # Bodies stay in memory, since waitress would spool faces to the system's temporary folder.
        max_request_body_size=MAX_BODY_BYTES,
        inbuf_overflow=MAX_BODY_BYTES + 1,
        outbuf_overflow=2**31,
        clear_untrusted_proxy_headers=False,  # FEMAP_PROXIES decides whether to trust them
        _quiet=True,
    )


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}. Try --port.") from error


@click.command()
@click.option("--only", type=click.Choice(["video", "short"]), help="Work on one queue alone.")
@click.option("--single", is_flag=True, help="Be one process on one core, for both queues or one.")
@click.option("--supervisor", type=int, hidden=True)
def worker(only: str | None, single: bool, supervisor: int | None) -> None:
    """Run the workers: one for video, and one for short jobs."""
    from contextlib import nullcontext

    from webapp.app import create_app
    from webapp.jobs.kinds import Queue
    from webapp.workers.processes import (
        exit_with_supervisor,
        one_core,
        supervise_workers,
        yield_to_pages,
    )
    from webapp.workers.worker import Worker

    if single:
        forgo_helpers()
    process_count()  # fail now, or a bad setting would end each worker as it starts
    if supervisor:
        exit_with_supervisor(supervisor)
    app = create_app(with_views=False)
    if only or single:
        yield_to_pages()
        with app.app_context(), one_core() if single else nullcontext():
            Worker(app, [Queue(only)] if only else list(Queue)).run()
    else:
        supervise_workers()
        say("The workers are running. Stop them with Ctrl-C.")
        while True:
            time.sleep(3600)  # on Windows, Ctrl-C interrupts a sleep but not a wait for a lock


@click.command()
def models() -> None:
    """Download and verify the face models ahead of their first use."""
    from femap.face_models import face_weights, models_folder
    from webapp.settings import Settings

    folder = models_folder(Settings.from_environment().models_dir)
    face_weights(folder)
    click.echo(f"The face models are ready in {folder}")


@click.command()
@json_option
def jobs(as_json: bool) -> None:
    """List the jobs, oldest first."""
    open_database()  # first, since it makes the imports quicker

    from sqlalchemy import select

    from webapp.database import db
    from webapp.jobs.models import Job

    found = db.session.scalars(select(Job).order_by(Job.created_at)).all()
    if as_json:
        print_json([{"id": job.id, "kind": job.kind, "state": job.state} for job in found])
        return
    for job in found:
        click.echo(f"{job.id}  {job.kind:<10}  {job.state:<9}  {job.message}".rstrip())


COMMANDS = (serve, worker, models, jobs)
