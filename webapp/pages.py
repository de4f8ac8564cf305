"""What all views share: going back, checking forms, showing errors, and sending files."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar
from urllib.parse import urlsplit

from flask import (
    Flask,
    Response,
    before_render_template,
    current_app,
    flash,
    has_request_context,
    redirect,
    render_template,
    request,
    send_file,
    url_for,
)
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError
from sqlalchemy.exc import DataError, IntegrityError, OperationalError
from sqlalchemy.orm.exc import ObjectDeletedError, StaleDataError
from werkzeug.exceptions import HTTPException, InternalServerError, NotFound, SecurityError
from wtforms import Field, Form

from engine.errors import InputError
from webapp import storage
from webapp.database import db
from webapp.messages import DISK_FULL, cause_of, counted, duration, moment, percent

F = TypeVar("F", bound=Form)

FULL_BELOW_BYTES = 10**6
NOT_HERE = "This does not exist, has been removed, or belongs to a study that you are not in."


def wants_json() -> bool:
    return request.accept_mimetypes.best == "application/json"


def back() -> ResponseReturnValue:
    """Redirect to the page that sent the form, or to the home page if that is not one of ours."""
    came_from = request.referrer or ""
    is_ours = came_from.startswith(request.host_url) and urlsplit(came_from).netloc == request.host
    return redirect(came_from if is_ours else url_for("overview.home"), 303)


@contextmanager
def errors_on(field: Field) -> Iterator[None]:
    """Attach an `InputError` from the block to a field, so that the form can be shown again."""
    try:
        yield
    except InputError as error:
        db.session.rollback()
        field.errors = [*field.errors, str(error)]


def valid(form: F) -> F:
    """Return the form if it is valid, or raise an `InputError` with its first error.

    This is for pages that cannot show errors beside their fields.
    """
    if not form.validate():
        field = next(field for field in form if field.errors)
        raise InputError(f"{field.label.text}: {field.errors[0]}")
    return form


def jpeg(data: bytes) -> Response:
    return Response(data, mimetype="image/jpeg")


def download(pieces: Iterable[bytes], name: str) -> Response:
    """Return a response that downloads `pieces` as a file.

    `name` may hold users' text, and its suffix gives the content type.
    """
    safe = "".join("_" if c in '/\\:*?"<>|' else c for c in name)
    # Take the headers from `send_file` on an empty file, since Flask encodes any name correctly.
    headers = send_file(io.BytesIO(), as_attachment=True, download_name=safe).headers
    return Response(
        pieces, headers={key: headers[key] for key in ("Content-Type", "Content-Disposition")}
    )


def flash_problems(problems: Sequence[str], shown: int = 3) -> None:
    """Flash the first few problems and a count of the rest, since all must fit in a cookie."""
    for problem in problems[:shown]:
        flash(problem[:400], "danger")
    if len(problems) > shown:
        flash(f"There are {len(problems) - shown} more like these.", "danger")


def init_app(app: Flask) -> None:
    app.jinja_env.filters.update(counted=counted, duration=duration, moment=moment, percent=percent)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    before_render_template.connect(_warn_of_full_disk, app)
    app.register_error_handler(InputError, _refused)
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(OperationalError, _database_away)
    app.register_error_handler(DataError, _unstorable)
    for clash in (IntegrityError, ObjectDeletedError, StaleDataError):
        app.register_error_handler(clash, _overtaken)


def _warn_of_full_disk(app: Flask, **template: object) -> None:
    """Warn on every page while the disk is full, since SQLite cannot record why jobs stall."""
    if has_request_context() and storage.free_bytes() < FULL_BELOW_BYTES:
        flash(DISK_FULL, "danger")


def _refused(error: InputError) -> ResponseReturnValue:
    db.session.rollback()
    if request.method == "GET" or wants_json():
        return _problem("That cannot be done", str(error), 400)
    flash_problems([str(error)])
    return back()


def _overtaken(error: Exception) -> ResponseReturnValue:
    current_app.logger.warning("%s clashed with another change: %s", request.endpoint, error)
    return _refused(InputError("Someone changed or removed this at the same moment. Look again."))


def _unstorable(error: DataError) -> ResponseReturnValue:
    """Refuse a zero byte or a huge number, which PostgreSQL rejects although SQLite does not."""
    return _refused(InputError("That holds a character or a number that cannot be stored."))


def _database_away(error: OperationalError) -> ResponseReturnValue:
    current_app.logger.warning("The database cannot be used: %s", error.orig)
    db.session.rollback()
    message = cause_of(error)
    title, status = ("Nothing was saved", 507) if message == DISK_FULL else ("Please wait", 503)
    if wants_json():
        return {"error": message}, status
    # Not `render_template`, which would ask the database who is logged in.
    page = current_app.jinja_env.get_template("problem.html")
    return page.render(title=title, message=message, current_user=None), status


def _http_error(error: HTTPException) -> ResponseReturnValue:
    if isinstance(error, SecurityError):
        text = "This server does not answer to that name. Add it to FEMAP_HOSTS if it should.\n"
        return Response(text, 400, mimetype="text/plain")
    db.session.rollback()
    if isinstance(error, CSRFError):
        return _problem("This page has expired", "Reload the page, then try again.", 400)
    if isinstance(error, InternalServerError) and (
        cause := cause_of(error.original_exception or error)
    ):
        return _problem("Nothing was saved", cause, 507)
    if isinstance(error, NotFound):
        is_stock = error.description == NotFound.description
        return _problem("Nothing here", NOT_HERE if is_stock else error.description, 404)
    return _problem(error.name, error.description or "", error.code or 500)


def _problem(title: str, message: str, status: int) -> ResponseReturnValue:
    if wants_json():
        return {"error": message}, status
    return render_template("problem.html", title=title, message=message), status


def merged(form: Mapping[str, str], stored: Mapping[str, object]) -> dict[str, str]:
    """Return the `stored` values as text, with the changes that the form's sender made to them.

    Beside each field, a form sends the value that it showed in a `was_` field (the macro `was`).
    Raise if both the sender and someone else have changed a value. Lock the row before reading
    `stored`.
    """
    values = {}
    for name, value in stored.items():
        current = "" if value is None else str(value)
        typed, shown = form.get(name, current), form.get(f"was_{name}", current)
        if typed != shown and current not in (shown, typed):
            raise InputError(
                f"Someone has changed the {name.replace('_', ' ')} to “{current}” since you opened "
                "this page, so nothing was saved. Make your change again if it still holds."
            )
        values[name] = current if typed == shown else typed
    return values
