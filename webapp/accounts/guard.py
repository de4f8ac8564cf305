"""Every page needs a login, unless its view is marked `public`."""

from collections.abc import Callable
from typing import Any, TypeVar

from flask import Flask, abort, current_app, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import LoginManager, current_user, login_user, logout_user
from sqlalchemy import delete, select

from webapp.accounts.models import Account, Login
from webapp.database import db, new_id
from webapp.pages import wants_json

View = TypeVar("View", bound=Callable[..., Any])

_public_views: set[Callable[..., Any]] = set()


def public(view: View) -> View:
    _public_views.add(view)
    return view


def current_account() -> Account:
    """Return the account that made the current request."""
    account: Account = current_user._get_current_object()
    return account


def start_session(account: Account) -> ResponseReturnValue:
    """Log in, and go to the page that was wanted."""
    wanted = session.get("wanted", url_for("overview.home"))
    end_session()
    db.session.add(login := Login(id=new_id(), account_id=account.id))
    login_user(account)
    session["login"] = login.id
    return redirect(wanted)


def end_session() -> None:
    """End this browser's session, for every copy of its cookie."""
    db.session.execute(delete(Login).filter_by(id=session.get("login", "")))
    logout_user()
    session.clear()


def init_app(app: Flask) -> None:
    LoginManager(app).user_loader(_load_account)
    app.before_request(_require_login)


def _load_account(account_id: str) -> Account | None:
    login = Login.id == session.get("login", ""), Account.id == account_id
    return db.session.scalar(select(Account).join(Login).where(*login))


def _require_login() -> ResponseReturnValue | None:
    endpoint = request.endpoint
    if endpoint is None or endpoint in ("static", "bootstrap.static"):
        return None
    if current_app.view_functions[endpoint] in _public_views or current_user.is_authenticated:
        return None
    if wants_json():
        abort(401, "You are logged out. Log in again, then try once more.")
    if request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document":
        # Built from our own routes, so it cannot lead to another site.
        session["wanted"] = url_for(endpoint, **(request.view_args or {}))
    return redirect(url_for("accounts.login"))
