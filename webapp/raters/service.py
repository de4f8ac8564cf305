"""Labelling blind, how well raters agree, and settling where they do not."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import combinations

from sqlalchemy import select

from engine.agreement import cohens_kappa
from engine.errors import InputError
from webapp.database import db
from webapp.labelling.blindness import blind_record, is_blind
from webapp.labelling.models import Category, Label, LabelKind, Tree
from webapp.labelling.service import check_seen, current_tree, lock_tree
from webapp.results.service import consenting_subjects
from webapp.status import status_of
from webapp.studies.models import Study
from webapp.studies.service import Palette, use_label
from webapp.subjects.models import Subject


@dataclass(frozen=True)
class Agreement:
    """How well two raters agree on the categories that both rated blind."""

    raters: tuple[str | None, str | None]
    categories: int  # how many both have rated blind
    agreed: int  # how many of those they gave the same label
    in_force: int  # how many of the agreed labels are in force
    kappa: float | None  # None if both gave one and the same label throughout

    @property
    def observed(self) -> float:
        return self.agreed / self.categories


def rate_blind(category: Category, rater_id: str, text: str) -> None:
    """Save a rating. It enters the blind record only while the rater `is_blind`."""
    lock_tree(category.tree, category)
    if category.tree.subject.is_overdue:
        raise InputError("This subject's consent has ended, so they are no longer rated.")
    name, own = use_label(category.study, text, is_private=True), category.ratings.get(rater_id)
    # Repeating a rating changes nothing, so that it cannot reopen what was settled.
    if not (own and (own.kind, own.name) == (LabelKind.BLIND, name)):
        blind = name if is_blind(category, rater_id) else category.blind_ratings.get(rater_id)
        category.set_label(rater_id, LabelKind.BLIND, name, blind_name=blind)


def blind_palette(study: Study, rater_id: str) -> Palette:
    """Return the study's labels, except those that only other blind raters have introduced."""
    own = select(Label.name).distinct().filter_by(rater_id=rater_id).join(Category).join(Tree)
    used = set(db.session.scalars(own.join(Subject).where(Subject.study_id == study.id)))
    shown = [x for x in study.own_labels if not x.is_private or x.name in used]
    return Palette([x.name for x in shown if not x.retired], [x.name for x in shown if x.retired])


def rated_trees(study: Study) -> list[Tree]:
    """Return the trees, of subjects who still consent, in which anyone has given a label."""
    rated = (subject for subject in consenting_subjects(study) if status_of(subject).has_ratings)
    return list(filter(None, map(current_tree, rated)))


def settle(category: Category, editor_id: str, text: str, seen: datetime | None = None) -> None:
    """Settle a category's label, without changing the raters' own labels or their kappa."""
    lock_tree(category.tree, category)
    name = use_label(category.study, text)
    if name != category.label:
        check_seen(category, editor_id, seen)
    category.set_label(editor_id, LabelKind.SETTLED, name)


def agreements(trees: Iterable[Tree]) -> list[Agreement]:
    """Return the agreement of each pair of raters who rated any of the same categories blind."""
    rated = [(each.ratings, each.label) for tree in trees for each in blind_record(tree)]
    found = []
    for one, other in combinations(sorted({id_ for by, _ in rated for id_ in by}, key=str), 2):
        if both := [(by[one], by[other], used) for by, used in rated if one in by and other in by]:
            found.append(
                Agreement(
                    raters=(one, other),
                    categories=len(both),
                    agreed=sum(a == b for a, b, _ in both),
                    in_force=sum(a == b == used for a, b, used in both),
                    kappa=cohens_kappa([(a, b) for a, b, _ in both]),
                )
            )
    return found
