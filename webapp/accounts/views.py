import hmac

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from webapp.accounts import service
from webapp.accounts.forms import LoginForm, NewAccountForm
from webapp.accounts.guard import enter, leave, public
from webapp.accounts.throttle import log_in
from webapp.pages import errors_on

blueprint = Blueprint("accounts", __name__)


@blueprint.route("/login", methods=["GET", "POST"])
@public
def login() -> ResponseReturnValue:
    form = LoginForm()
    if form.validate_on_submit():
        with errors_on(form.password):
            return enter(log_in(form.name.data, form.password.data, request.remote_addr or ""))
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
            return enter(service.add_first_account(form.name.data, form.password.data))
    return render_template("accounts/setup.html", form=form)


@blueprint.post("/logout")
def logout() -> ResponseReturnValue:
    leave()
    return redirect(url_for(".login"))
