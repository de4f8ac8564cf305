"""Commands that take subjects from files to a model."""

from pathlib import Path

import click

from engine.presets import PRESETS
from webapp.cli.shell import (
    complain,
    json_option,
    open_app,
    print_json,
    queue_option,
    reporting,
    say,
)


@click.command()
@queue_option
def demo(queue: bool) -> None:
    """Add a drawn subject with recordings."""
    from webapp.cli.work import finish_jobs
    from webapp.studies.service import own_study
    from webapp.workflows.demo import start_demo

    open_app(queue)
    subject = start_demo(own_study(None))
    if queue or finish_jobs(subject):
        click.echo(f"Added {subject.code}. Next: femap train {subject.code} --accept-suggestions")


@click.command("import")
@click.argument("manifest", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@queue_option
def import_(manifest: Path, queue: bool) -> None:
    """Store the videos and stills that MANIFEST lists, and find their categories.

    MANIFEST is a CSV or xlsx table with the columns subject and file, and optionally expression,
    pattern, study, visit, purpose, group, consent_date, consent_scope and keep_until.
    """
    from webapp.cli.work import finish_jobs
    from webapp.messages import counted
    from webapp.recordings.quality import concerns_about, quality_reports
    from webapp.settings import settings
    from webapp.tables import LARGEST_BYTES
    from webapp.workflows.study.importing import import_entry
    from webapp.workflows.study.manifest import read_manifest

    open_app(queue)
    with manifest.open("rb") as file:
        entries, problems = read_manifest(
            file.read(LARGEST_BYTES + 1), settings().max_manifest_rows
        )
    for problem in problems:
        complain(problem)
    stored = []
    for entry in entries:
        with reporting(f"Row {entry.row}, {entry.file}"):
            stored.append((entry, *import_entry(entry, manifest.parent)))
    reports = {}
    if not queue:
        for subject in dict.fromkeys(recording.subject for _, recording, _ in stored):
            with reporting():
                finish_jobs(subject)
                reports |= quality_reports(subject)
    for entry, recording, _ in stored:
        if recording.id not in reports:
            continue
        about, refusal = (
            f"Row {entry.row}, {entry.file}",
            recording.refusal if entry.shows else None,
        )
        if problem := refusal or recording.shortfall:
            complain(f"{about}: {problem}")
        elif concerns := concerns_about(recording, reports):
            say(f"Note: {about}: {' '.join(concerns)}")
    new = sum(is_new for _, _, is_new in stored)
    click.echo(f"Imported {counted(new, 'recording')}; {len(stored) - new} already there.")


@click.command()
@click.argument("codes", metavar="SUBJECT...", nargs=-1)
@click.option("--study", help="Train every subject of this study.")
@click.option("--accept-suggestions", is_flag=True, help="Give unlabelled categories theirs.")
@click.option("--preset", type=click.Choice(list(PRESETS)), help="[default: the last one used]")
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), help="[default: the last one used, or 0]"
)
@click.option("--find-again", is_flag=True, help="Find the categories anew, even edited ones.")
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
    from webapp.cli.work import finish_jobs
    from webapp.studies.service import study_named
    from webapp.subjects.service import subject_coded, subjects_of
    from webapp.training.service import latest_model
    from webapp.workflows.unattended import request_model

    if not (codes or study):
        raise click.UsageError("Name at least one SUBJECT, or a --study.")
    open_app(queue)
    if study:
        codes += tuple(subject.code for subject in subjects_of(study_named(study)))
    for code in codes:
        with reporting():
            subject = subject_coded(code)
            request_model(
                subject, accept=accept_suggestions, preset=preset, seed=seed, again=find_again
            )
            if queue:
                say(f"{subject.code}: queued.")
            elif finish_jobs(subject) and (model := latest_model(subject)):
                click.echo(f"{subject.code}: model {model.number} knows {', '.join(model.labels)}.")


@click.command()
@click.argument("code", metavar="SUBJECT")
@json_option
def show(code: str, as_json: bool) -> None:
    """Print a SUBJECT's categories and FEMap."""
    from webapp.cli.terminal_map import print_subject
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
    if model and is_stale(model):
        say("Labels or recordings have changed since this map was trained.")
    if as_json:
        print_json({"categories": categories, "map": model.cell_labels if model else None})
    else:
        print_subject(tree, model)


COMMANDS = (demo, import_, train, show)
