"""A subject's trees: their versions, when a new one is due, and conflicts between editors."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime

from sqlalchemy import select

from engine.errors import InputError
from webapp.accounts.service import account_names
from webapp.database import db, now
from webapp.jobs.kinds import Kind
from webapp.jobs.models import Job
from webapp.jobs.service import active_jobs, add_job
from webapp.labelling.models import Category, Edit, LabelKind, Tree
from webapp.messages import counted
from webapp.recordings.calibration import Source, current_sources, unchanged_recordings
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change

NO_CALIBRATION = "There is no calibration recording with a face yet."

DECISIONS = (LabelKind.OPEN, LabelKind.SETTLED)


def trees_of(subject: Subject) -> Sequence[Tree]:
    """Return a subject's trees, the current one first."""
    query = select(Tree).filter_by(subject_id=subject.id).order_by(Tree.chosen_at.desc())
    return db.session.scalars(query).all()


def current_tree(subject: Subject) -> Tree | None:
    return next(iter(trees_of(subject)), None)


def choose_tree(tree: Tree) -> None:
    begin_change(tree.subject_id)
    tree.chosen_at = now()
    if tree.is_withdrawn:
        add_job(Kind.CATEGORIES, tree.subject_id)


def dismiss_notices(tree: Tree, count: int) -> None:
    """Remove the first `count` notices, which the page showed. Newer ones stay."""
    lock_tree(tree)
    tree.notices = tree.notices[count:]


def lock_tree(tree: Tree, category: Category | None = None) -> None:
    """Lock the subject, and raise if the tree or the category is no longer current."""
    subject = tree.subject
    begin_change(subject.id)
    if current_tree(subject) is not tree:
        raise InputError("The categories were found again in the meantime. Here they are.")
    if category and category not in tree.categories:
        raise InputError(f"{category.name} has just been split or merged.")


def pending_splits(tree: Tree) -> dict[str, Job]:
    """Return the subject's active split jobs, by category id."""
    return {job.options["category"]: job for job in active_jobs(tree.subject_id, Kind.SPLIT)}


def check_splittable(category: Category) -> None:
    if category.frame_count < 2:
        raise InputError(f"{category.name} has only one frame, so it cannot be split.")
    if category.tree.is_withdrawn:
        raise InputError("A recording was removed. Split it once the categories are found again.")
    unchanged_recordings(category.tree.sources)


def is_outdated(tree: Tree) -> bool:
    return tree.is_withdrawn or tree.sources != current_sources(tree.subject)


def has_manual_work(tree: Tree) -> bool:
    """Return whether anyone did more to the tree than agree with its suggestions."""
    return any(
        category.by_hand
        or category.excluded
        or any(
            (label.name, label.kind) != (category.suggestion, LabelKind.OPEN)
            for label in category.given_labels
        )
        for category in tree.categories
    )


def needs_finding(subject: Subject) -> bool:
    """Return whether a subject's categories should be found again automatically.

    Edited categories wait for a request, so that they do not change under a rater, unless their
    images are gone.
    """
    tree = current_tree(subject)
    return bool(current_sources(subject)) and (
        tree is None or tree.is_withdrawn or (is_outdated(tree) and not has_manual_work(tree))
    )


def request_categories(subject: Subject, preset: str, seed: int) -> Job:
    if not current_sources(subject):
        raise InputError(NO_CALIBRATION)
    return add_job(Kind.CATEGORIES, subject.id, preset=preset, seed=seed)


def newer_work(
    category: Category, rater_id: str | None, since: datetime, kinds: Collection[str] = DECISIONS
) -> str | None:
    """Describe someone else's latest work on a category or its parts after `since`, if any.

    Only labels of the given `kinds` count.
    """
    nodes = {node.id: node for node in category.tree.nodes if node.path.startswith(category.path)}
    edits = select(Edit).where(Edit.tree_id == category.tree_id, Edit.created_at > since)
    found = [
        (edit.created_at, edit.rater_id, edit.description)
        for edit in db.session.scalars(edits)
        if edit.kind != "accept" and nodes.keys() & edit.before.keys()
    ] + [
        (label.created_at, label.rater_id, f"labelling {node.name} {label.name}")
        for node in nodes.values()
        for label in node.labels
        if label.kind in kinds and label.created_at > since
    ]
    if others := [each for each in found if each[1] != rater_id]:
        _, who, what = max(others, key=lambda each: each[0])
        return f"{account_names()[who]}'s newer step ({what})"
    return None


def check_seen(category: Category, rater_id: str | None, seen: datetime | None) -> None:
    """Raise if someone else changed the category after `seen`, when the user's page was made.

    The caller must hold the subject's lock.
    """
    if seen and (work := newer_work(category, rater_id, seen)):
        raise InputError(
            f"Nothing was saved: your page did not show {work}. Do it again if it still holds."
        )


def reason_for(new: Tree, old: Tree | None) -> str:
    """Describe why a new tree was made, without naming files, which may be removed later."""
    if old is None:
        return "found for the first time"
    before, after = _by_recording(old), _by_recording(new)
    changed = [id_ for id_ in before.keys() & after.keys() if before[id_] != after[id_]]
    read_again = sum(before[id_][0]["reading"] != after[id_][0]["reading"] for id_ in changed)
    other_takes = sum(_but_takes(before[id_]) == _but_takes(after[id_]) for id_ in changed)
    counts = {
        "added": len(after.keys() - before.keys()),
        "removed": len(before.keys() - after.keys()),
        "read again": read_again,
        "with other takes": other_takes,
        "described anew": len(changed) - read_again - other_takes,
    }
    causes = [f"{counted(n, 'recording')} {what}" for what, n in counts.items() if n]
    if new.preset != old.preset:
        causes.append("another preset")
    if new.seed != old.seed:
        causes.append("another seed")
    return ", ".join(causes) or "found again on request"


def contents_of(tree: Tree) -> str:
    categories = tree.categories
    recordings = counted(len(_by_recording(tree)), "recording")
    counts = {
        "split or merged by hand": sum(category.by_hand for category in categories),
        "excluded": len(categories) - len(tree.kept),
        "unlabelled": len(tree.unlabelled),
    }
    parts = [
        f"{counted(len(categories), 'category', 'categories')} from {recordings}",
        *(f"{n} {what}" for what, n in counts.items() if n),
        ", ".join(sorted({category.label for category in tree.kept if category.label})),
    ]
    return "; ".join(filter(None, parts))


def _but_takes(sources: list[Source]) -> list[Source]:
    return [source | {"takes": []} for source in sources]


def _by_recording(tree: Tree) -> dict[str, list[Source]]:
    found = defaultdict(list)
    for source in tree.sources:
        found[source["recording"]].append(source)
    return found
