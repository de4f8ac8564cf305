"""What all views share: going back, showing errors, and sending files."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar
from urllib.parse import urlsplit

from flask import Flask, Response, flash, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError
from werkzeug.exceptions import HTTPException, InternalServerError, SecurityError
from wtforms import Field, Form

from engine.errors import InputError
from webapp.database import db
from webapp.messages import cause_of, counted, duration, moment, percent

F = TypeVar("F", bound=Form)


def wants_json() -> bool:
    return request.accept_mimetypes.best == "application/json"


def back() -> ResponseReturnValue:
    """Return to the page of ours that sent the form."""
    came_from = request.referrer or ""
    is_ours = came_from.startswith(request.host_url) and urlsplit(came_from).netloc == request.host
    return redirect(came_from if is_ours else url_for("overview.home"), 303)


@contextmanager
def errors_on(field: Field) -> Iterator[None]:
    """Show a service's refusal beside a field, and go on to render the form again."""
    try:
        yield
    except InputError as error:
        db.session.rollback()
        field.errors = [*field.errors, str(error)]


def valid(form: F) -> F:
    """A form that a script or a button sent, whose page has no place for errors by field."""
    if not form.validate():
        field = next(field for field in form if field.errors)
        raise InputError(f"{field.label.text}: {field.errors[0]}")
    return form


def jpeg(data: bytes) -> Response:
    return Response(data, mimetype="image/jpeg")


def download(pieces: Iterable[bytes], name: str) -> Response:
    """`name` may hold users' text; its ending gives the type."""
    safe = "".join("_" if c in '/\\:*?"<>|' else c for c in name)
    # An empty file lends its headers, which Flask gets right for any name.
    headers = send_file(io.BytesIO(), as_attachment=True, download_name=safe).headers
    return Response(
        pieces, headers={key: headers[key] for key in ("Content-Type", "Content-Disposition")}
    )


def flash_problems(problems: Sequence[str], shown: int = 3) -> None:
    """Only the first few, since they travel in a cookie."""
    for problem in problems[:shown]:
        flash(problem[:400], "danger")
    if len(problems) > shown:
        flash(f"There are {len(problems) - shown} more like these.", "danger")


def init_app(app: Flask) -> None:
    app.jinja_env.filters.update(counted=counted, duration=duration, moment=moment, percent=percent)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.register_error_handler(InputError, _refused)
    app.register_error_handler(HTTPException, _http_error)


def _refused(error: InputError) -> ResponseReturnValue:
    db.session.rollback()
    if request.method == "GET" or wants_json():
        return _problem("That cannot be done", str(error), 400)
    flash_problems([str(error)])
    return back()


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
    return _problem(error.name, error.description or "", error.code or 500)


def _problem(title: str, message: str, status: int) -> ResponseReturnValue:
    if wants_json():
        return {"error": message}, status
    return render_template("problem.html", title=title, message=message), status
