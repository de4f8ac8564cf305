"""Host names, cookies, CSRF and response headers."""

from pathlib import Path

from flask import Flask, Response, request, url_for
from flask_wtf import CSRFProtect
from markupsafe import escape
from werkzeug.middleware.proxy_fix import ProxyFix

from webapp.settings import settings

LOOPBACK = ("localhost", "127.0.0.1")
MAX_BODY_BYTES = 8 * 2**20
"""The limit on a request's body. Videos arrive in smaller chunks."""

POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
STATIC_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
"""The content types of static files.

Flask would ask the system, and Windows' registry may say `text/plain`, which browsers refuse.
"""


def init_app(app: Flask) -> None:
    app.config.update(
        TRUSTED_HOSTS=[*LOOPBACK, *settings().hosts],
        MAX_CONTENT_LENGTH=MAX_BODY_BYTES,
        SESSION_COOKIE_NAME="femap_session",
        SESSION_COOKIE_SAMESITE="Strict",
        WTF_CSRF_TIME_LIMIT=None,  # an upload may take hours
    )
    if proxies := settings().proxies:
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=proxies, x_proto=proxies)  # type: ignore[method-assign]
        app.config["SESSION_COOKIE_SECURE"] = True
    app.before_request(_arrive_from_elsewhere)
    CSRFProtect(app)
    app.after_request(_add_headers)


def _arrive_from_elsewhere() -> str | None:
    """Answer a link from another site with a page that reloads itself.

    A link in an e-mail arrives without the strict cookie, which would look like a logout. The
    reload comes from our own site, and so has the cookie.
    """
    fetch = request.headers.get("Sec-Fetch-Site"), request.headers.get("Sec-Fetch-Dest")
    if request.method == "GET" and request.endpoint and fetch == ("cross-site", "document"):
        target = url_for(request.endpoint, **(request.view_args or {}))
        return (
            f'<meta http-equiv="refresh" content="0; url={escape(target)}"><title>FEMap Lab</title>'
        )
    return None


def _add_headers(response: Response) -> Response:
    response.headers["Content-Security-Policy"] = POLICY
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
    if request.is_secure:
        response.headers["Strict-Transport-Security"] = "max-age=31536000"
    if request.endpoint not in ("static", "bootstrap.static"):
        # Faces must not linger in a browser's cache after a logout or an erasure.
        response.headers["Cache-Control"] = "no-store"
    elif response.status_code < 300 and (known := STATIC_TYPES.get(Path(request.path).suffix)):
        response.mimetype = known
    return response
