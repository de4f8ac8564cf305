"""Several raters: labelling blind, how well they agree, and settling where they do not."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import combinations

from webapp.database import db
from webapp.labelling.conflicts import check_seen
from webapp.labelling.models import Category, LabelKind
from webapp.labelling.service import lock_tree
from webapp.studies.labels import use_label


@dataclass(frozen=True)
class Agreement:
    raters: tuple[str | None, str | None]
    categories: int  # that both have rated blind
    agreed: int  # to which both gave the same label
    in_force: int  # of the agreed, where that label is the category's
    kappa: float | None  # None if both gave one and the same label throughout

    @property
    def observed(self) -> float:
        return self.agreed / self.categories


def rate_blind(category: Category, rater_id: str, text: str) -> None:
    lock_tree(category.tree, category)
    name, own = use_label(category.study, text), category.ratings.get(rater_id)
    # Saying the same again is no new opinion, and must not reopen what was settled.
    if not (own and (own.kind, own.name) == (LabelKind.BLIND, name)):
        category.set_label(rater_id, LabelKind.BLIND, name)
    db.session.commit()


def settle(category: Category, editor_id: str, text: str, seen: datetime | None = None) -> None:
    """Decide the label. The raters' own labels stay, and so does their kappa."""
    lock_tree(category.tree, category)
    name = use_label(category.study, text)
    if name != category.label:
        check_seen(category, editor_id, seen)
    category.set_label(editor_id, LabelKind.SETTLED, name)
    db.session.commit()


def cohens_kappa(pairs: Sequence[tuple[str, str]]) -> float | None:
    first, second = (Counter(side) for side in zip(*pairs, strict=True))
    by_chance = sum(first[name] * second[name] for name in first) / len(pairs) ** 2
    return (_observed(pairs) - by_chance) / (1 - by_chance) if by_chance < 1 else None


def _observed(pairs: Sequence[tuple[str, str]]) -> float:
    return sum(first == second for first, second in pairs) / len(pairs)


def agreements(categories: Sequence[Category]) -> list[Agreement]:
    """For each pair of raters who have rated any of the same categories blind."""
    rated = [(category.blind_ratings, category.label) for category in categories]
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
