"""Host names, cookies, CSRF and response headers."""

from flask import Flask, Response, request
from flask_wtf import CSRFProtect

from webapp import storage
from webapp.settings import settings

LOOPBACK = ("localhost", "127.0.0.1")
LARGEST_BODY = 8 * 2**20
"""Videos arrive in chunks smaller than this."""

POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)


def init_app(app: Flask) -> None:
    app.config.update(
        SECRET_KEY=storage.secret_key(),
        TRUSTED_HOSTS=[*LOOPBACK, *settings().hosts],
        MAX_CONTENT_LENGTH=LARGEST_BODY,
        SESSION_COOKIE_NAME="femap_session",
        SESSION_COOKIE_SAMESITE="Strict",
        WTF_CSRF_TIME_LIMIT=None,  # an upload may take hours
    )
    CSRFProtect(app)
    app.after_request(_add_headers)


def _add_headers(response: Response) -> Response:
    response.headers["Content-Security-Policy"] = POLICY
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
    if request.endpoint not in ("static", "bootstrap.static"):
        # Faces must not linger in a browser's cache after a logout or an erasure.
        response.headers["Cache-Control"] = "no-store"
    return response
