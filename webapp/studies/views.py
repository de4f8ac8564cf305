"""The pages that create and rename studies, and manage their members and invitations."""

from flask import Blueprint, abort, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from flask_wtf import FlaskForm
from wtforms import IntegerField, StringField
from wtforms.validators import AnyOf, InputRequired

from webapp.accounts.guard import current_account, public, start_session
from webapp.accounts.service import add_account
from webapp.accounts.views import NewAccountForm
from webapp.database import db, find
from webapp.pages import back, errors_on, valid
from webapp.studies import service
from webapp.studies.access import load
from webapp.studies.models import Invitation, Member, Role, Study

blueprint = Blueprint("studies", __name__)
blueprint.add_app_template_global(Role, "Role")


class StudyForm(FlaskForm):
    name = StringField("Study's name", [InputRequired()])


class RoleForm(FlaskForm):
    role = IntegerField("Role", [AnyOf([Role.RATER.value, Role.EDITOR.value])])


@blueprint.app_template_global()
def my_role(study: Study) -> Role | None:
    return service.role_of(current_account(), study)


@blueprint.post("/studies")
def create() -> ResponseReturnValue:
    study = service.create_study(current_account(), valid(StudyForm()).name.data)
    return redirect(url_for("overview.study", study_id=study.id), 303)


@blueprint.post("/studies/<study_id>/name")
def rename(study_id: str) -> ResponseReturnValue:
    service.rename(load(Study, study_id, Role.OWNER), request.form)
    return back()


@blueprint.get("/studies/<study_id>/people")
def members(study_id: str) -> ResponseReturnValue:
    study = load(Study, study_id, Role.OWNER)
    return render_template(
        "studies/people.html",
        study=study,
        members=service.members_of(study),
        invitations=service.open_invitations(study),
        days=service.INVITATION_DAYS,
    )


@blueprint.post("/studies/<study_id>/invitations")
def invite(study_id: str) -> ResponseReturnValue:
    service.invite(load(Study, study_id, Role.OWNER), Role(valid(RoleForm()).role.data))
    return back()


@blueprint.post("/invitations/<invitation_id>/withdraw")
def withdraw(invitation_id: str) -> ResponseReturnValue:
    db.session.delete(load(Invitation, invitation_id, Role.OWNER))
    return back()


@blueprint.post("/members/<member_id>/role")
def change_role(member_id: str) -> ResponseReturnValue:
    member = load(Member, member_id, Role.OWNER)
    valid(RoleForm())
    service.change_role(member, request.form)
    return back()


@blueprint.post("/members/<member_id>/remove")
def remove_member(member_id: str) -> ResponseReturnValue:
    db.session.delete(load(Member, member_id, Role.OWNER))
    return back()


@blueprint.route("/join/<token>", methods=["GET", "POST"])
@public
def join(token: str) -> ResponseReturnValue:
    invitation = find(Invitation, token)
    if invitation is None or not service.is_open(invitation):
        abort(404, "This invitation has been used, withdrawn or has expired. Ask for a new one.")
    study_page, form = url_for("overview.study", study_id=invitation.study_id), NewAccountForm()
    if current_user.is_authenticated:
        if request.method == "POST":
            service.accept(invitation, current_account())
            return redirect(study_page, 303)
    elif form.validate_on_submit():
        with errors_on(form.name):
            account = add_account(form.name.data, form.password.data)
            service.accept(invitation, account)
            session["wanted"] = study_page
            return start_session(account)
    else:
        session["wanted"] = url_for(".join", token=token)  # for those who log in instead
    return render_template("studies/join.html", invitation=invitation, form=form)
