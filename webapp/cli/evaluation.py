"""The command that scores a model."""

import click

from webapp.cli.shell import commit, json_option, open_app, print_json, queue_option, say


@click.command()
@click.argument("code", metavar="SUBJECT")
@json_option
@queue_option
def evaluate(code: str, as_json: bool, queue: bool) -> None:
    """Score SUBJECT's latest model on held-out frames and on reference episodes."""
    from webapp.cli.work import finish_jobs
    from webapp.evaluations import findings, service
    from webapp.evaluations.terminal import report_lines
    from webapp.jobs.service import active_jobs
    from webapp.subjects.service import subject_coded
    from webapp.training.service import is_stale

    if as_json and queue:
        raise click.UsageError("Give either --json or --queue.")
    open_app(queue)
    subject = subject_coded(code)
    evaluation = service.latest_evaluation(subject)
    if evaluation is None or service.why_stale(evaluation) or active_jobs(subject.id):
        job = service.request_evaluation(subject)
        commit()
        if queue:
            say(f"{subject.code}: queued.")
            return
        finish_jobs(subject)
        evaluation = service.latest_evaluation(subject)
        if evaluation is None or job.has_stopped:
            return  # its job has said why

    if is_stale(evaluation.model):
        say("Note: labels or recordings have changed since the model was trained.")
    if as_json:
        print_json(findings.as_json(evaluation))
    else:
        click.echo(f"{subject.code}, model {evaluation.model.number}")
        click.echo("\n".join(report_lines(evaluation.report)))


COMMANDS = (evaluate,)
