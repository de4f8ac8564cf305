"""Logging in and out, with a limit on password guessing across all of a server's processes."""

import hmac
from datetime import timedelta

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from sqlalchemy import delete, func, select
from wtforms import PasswordField, StringField
from wtforms.validators import EqualTo, InputRequired, Length

from femap.names import tidy_name
from webapp.accounts import service
from webapp.accounts.guard import end_session, public, start_session
from webapp.accounts.models import Account, LoginAttempt
from webapp.accounts.service import MIN_PASSWORD_LENGTH, authenticate, digest
from webapp.database import db, now
from webapp.pages import errors_on

blueprint = Blueprint("accounts", __name__)

LOCKOUT_MINUTES = 15
TRIES_FOR_A_NAME = 10
TRIES_FROM_AN_ADDRESS = 50


class LoginForm(FlaskForm):
    name = StringField(
        "Name", [InputRequired()], render_kw={"autocomplete": "username", "autofocus": True}
    )
    password = PasswordField(
        "Password", [InputRequired()], render_kw={"autocomplete": "current-password"}
    )


class NewAccountForm(LoginForm):
    password = PasswordField(
        "Password",
        [InputRequired(), Length(min=MIN_PASSWORD_LENGTH)],
        description=f"At least {MIN_PASSWORD_LENGTH} characters.",
        render_kw={"autocomplete": "new-password"},
    )
    repeat = PasswordField(
        "Repeat it",
        [InputRequired(), EqualTo("password", "The two passwords differ.")],
        render_kw={"autocomplete": "new-password"},
    )


@blueprint.route("/login", methods=["GET", "POST"])
@public
def login() -> ResponseReturnValue:
    form = LoginForm()
    if form.validate_on_submit():
        with errors_on(form.password):
            return start_session(
                log_in(form.name.data, form.password.data, request.remote_addr or "")
            )
    return render_template("accounts/login.html", form=form, unused=not service.first_account())


@blueprint.route("/setup/<token>", methods=["GET", "POST"])
@public
def setup(token: str) -> ResponseReturnValue:
    expected = service.setup_token()
    if not expected or not hmac.compare_digest(token.encode(), expected.encode()):
        abort(404, "This link has been used, or is not complete.")
    form = NewAccountForm()
    if form.validate_on_submit():
        with errors_on(form.name):
            return start_session(service.add_first_account(form.name.data, form.password.data))
    return render_template("accounts/setup.html", form=form)


@blueprint.post("/logout")
def logout() -> ResponseReturnValue:
    end_session()
    return redirect(url_for(".login"))


def log_in(name: str, password: str, address: str) -> Account:
    """Return the account with that name and password, or abort after too many failures."""
    by_name = {"name_digest": digest(tidy_name(name, "name", 60).casefold())}
    by_address = {"address_digest": digest(address)}
    expired = LoginAttempt.created_at < now() - timedelta(minutes=LOCKOUT_MINUTES)
    db.session.execute(delete(LoginAttempt).where(expired))
    # Record the attempt before counting, so that simultaneous guesses count each other.
    attempt = LoginAttempt(**by_name, **by_address)
    db.session.add(attempt)
    db.session.commit()
    if _count(by_name) > TRIES_FOR_A_NAME or _count(by_address) > TRIES_FROM_AN_ADDRESS:
        db.session.delete(attempt)  # or further attempts would prolong the block
        db.session.commit()
        abort(
            429,
            f"There have been too many wrong passwords. Try again in {LOCKOUT_MINUTES} minutes.",
        )
    account = authenticate(name, password)
    db.session.execute(delete(LoginAttempt).filter_by(**by_name))
    db.session.commit()
    return account


def _count(like: dict[str, str]) -> int:
    return db.session.scalar(select(func.count()).select_from(LoginAttempt).filter_by(**like)) or 0
