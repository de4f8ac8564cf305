"""Commands that make, show and score a subject's model."""

import click

from engine.presets import DEFAULT_SEED, MAX_SEED, PRESETS
from webapp.cli.shell import commit, json_option, open_app, print_json, queue_option, reporting, say


@click.command()
@queue_option
def demo(queue: bool) -> None:
    """Add a drawn subject with recordings."""
    from webapp.cli.terminal import finish_jobs
    from webapp.imports.demo import start_demo

    open_app(queue)
    subject = start_demo(None)
    commit()
    if queue or finish_jobs(subject):
        click.echo(f"Added {subject.code}. Next: femap train {subject.code} --accept-suggestions")


@click.command()
@click.argument("codes", metavar="SUBJECT...", nargs=-1)
@click.option("--study", help="Train every subject of this study.")
@click.option("--accept-suggestions", is_flag=True, help="Give unlabelled categories theirs.")
@click.option("--preset", type=click.Choice(list(PRESETS)), help="[default: the last one used]")
@click.option(
    "--seed",
    type=click.IntRange(0, MAX_SEED),
    help=f"[default: the last one used, or {DEFAULT_SEED}]",
)
@click.option(
    "--find-again", is_flag=True, help="Find even edited categories anew; edits carry over."
)
@queue_option
def train(
    codes: tuple[str, ...],
    study: str | None,
    accept_suggestions: bool,
    preset: str | None,
    seed: int | None,
    find_again: bool,
    queue: bool,
) -> None:
    """Find each SUBJECT's categories if needed, then train a model."""
    from webapp.cli.terminal import finishing
    from webapp.labelling.service import current_tree
    from webapp.recordings.quality import calibration_concerns
    from webapp.studies.service import study_named
    from webapp.subjects.service import subject_coded, subjects_of
    from webapp.training.service import latest_model, request_model

    if not (codes or study):
        raise click.UsageError("Name at least one SUBJECT, or a --study.")
    open_app(queue)
    if study:
        codes += tuple(subject.code for subject in subjects_of(study_named(study)))
    subjects = {}
    for code in codes:
        with reporting():
            subject = subject_coded(code)
            request_model(
                subject,
                accept=accept_suggestions,
                preset=preset,
                seed=seed,
                again=find_again,
                ask=False,
            )
            commit()
            subjects[subject.id] = subject
    with finishing([] if queue else subjects.values()) as finish:
        for subject in subjects.values():
            with reporting():
                if queue:
                    say(f"{subject.code}: queued.")
                elif finish(subject) and (model := latest_model(subject)):
                    labels = ", ".join(model.labels)
                    click.echo(f"{subject.code}: model {model.number} knows {labels}.")
                for notice in tree.all_notices if (tree := current_tree(subject)) else ():
                    say(f"{subject.code}: {notice}")
                for recording, concerns in calibration_concerns(subject).items():
                    for concern in filter(None, [recording.doubt, *concerns]):
                        say(f"Note: {subject.code}, {recording.name}: {concern}")


@click.command()
@click.argument("code", metavar="SUBJECT")
@json_option
def show(code: str, as_json: bool) -> None:
    """Print a SUBJECT's categories and FEMap."""
    from webapp.cli.terminal import print_subject
    from webapp.labelling.service import current_tree
    from webapp.subjects.service import subject_coded
    from webapp.training.service import is_stale, latest_model

    open_app()
    subject = subject_coded(code)
    tree, model = current_tree(subject), latest_model(subject)
    categories = [
        {
            "name": category.name,
            "label": None if category.excluded else category.label,
            "frames": category.frame_count,
            "representatives": len(category.counts),
        }
        for category in (tree.categories if tree else [])
    ]
    for notice in tree.all_notices if tree else ():
        say(notice)
    if tree and tree.is_withdrawn:
        say("A recording that these categories came from was removed. They must be found again.")
    if model and is_stale(model):
        say("Labels or recordings have changed since this map was trained.")
    if as_json:
        print_json({"categories": categories, "map": model.cell_labels if model else None})
    else:
        print_subject(tree, model)


@click.command()
@click.argument("code", metavar="SUBJECT")
@click.option("--again", is_flag=True, help="Score it again, even if its report is current.")
@json_option
@queue_option
def evaluate(code: str, again: bool, as_json: bool, queue: bool) -> None:
    """Score SUBJECT's latest model on held-out frames and on reference episodes."""
    from webapp.cli.terminal import finish_jobs, report_lines
    from webapp.evaluations import findings, service
    from webapp.jobs.service import active_jobs
    from webapp.subjects.service import subject_coded
    from webapp.training.service import is_stale

    if as_json and queue:
        raise click.UsageError("Give either --json or --queue.")
    open_app(queue)
    subject = subject_coded(code)
    evaluation = service.latest_evaluation(subject)
    if again or evaluation is None or service.why_stale(evaluation) or active_jobs(subject.id):
        job = service.request_evaluation(subject)
        commit()
        if queue:
            say(f"{subject.code}: queued.")
            return
        finish_jobs(subject)
        evaluation = service.latest_evaluation(subject)
        if evaluation is None or job.has_stopped:
            return  # its job has reported the failure

    if is_stale(evaluation.model):
        say("Note: labels or recordings have changed since the model was trained.")
    if as_json:
        print_json(findings.as_json(evaluation))
    else:
        click.echo(f"{subject.code}, model {evaluation.model.number}")
        click.echo("\n".join(report_lines(evaluation.report)))


COMMANDS = (demo, train, show, evaluate)
