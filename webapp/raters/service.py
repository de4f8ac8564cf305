"""Labelling blind, how well raters agree, and settling where they do not."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import combinations

from webapp.labelling.models import Category, LabelKind
from webapp.labelling.service import check_seen, lock_tree
from webapp.studies.service import use_label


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


def settle(category: Category, editor_id: str, text: str, seen: datetime | None = None) -> None:
    """Decide the label. The raters' own labels stay, and so does their kappa."""
    lock_tree(category.tree, category)
    name = use_label(category.study, text)
    if name != category.label:
        check_seen(category, editor_id, seen)
    category.set_label(editor_id, LabelKind.SETTLED, name)


def cohens_kappa(pairs: Sequence[tuple[str, str]]) -> float | None:
    """None if both gave one and the same label throughout."""
    from sklearn.metrics import cohen_kappa_score

    first, second = zip(*pairs, strict=True)
    return float(cohen_kappa_score(first, second)) if len({*first, *second}) > 1 else None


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
