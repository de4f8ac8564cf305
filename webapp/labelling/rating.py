"""Several raters: labelling blind, how well they agree, and settling where they do not."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from webapp.database import db
from webapp.labelling.models import Category, LabelKind
from webapp.labelling.service import lock_tree
from webapp.studies.labels import use_label


@dataclass(frozen=True)
class Agreement:
    raters: tuple[str | None, str | None]
    categories: int  # that both have labelled
    observed: float
    kappa: float | None  # None if both gave one and the same label throughout
    blind: bool  # whether, on every category, at least one of them was


def rate_blind(category: Category, rater_id: str, text: str) -> None:
    lock_tree(category.tree, category)
    category.set_label(rater_id, LabelKind.BLIND, use_label(category.study, text))
    db.session.commit()


def settle(category: Category, editor_id: str, text: str) -> None:
    """Decide the label. The raters' own labels stay, and so does their kappa."""
    lock_tree(category.tree, category)
    category.set_label(editor_id, LabelKind.SETTLED, use_label(category.study, text))
    db.session.commit()


def cohens_kappa(pairs: Sequence[tuple[str, str]]) -> float | None:
    first, second = (Counter(side) for side in zip(*pairs, strict=True))
    by_chance = sum(first[name] * second[name] for name in first) / len(pairs) ** 2
    return (_observed(pairs) - by_chance) / (1 - by_chance) if by_chance < 1 else None


def _observed(pairs: Sequence[tuple[str, str]]) -> float:
    return sum(first == second for first, second in pairs) / len(pairs)


def agreements(categories: Sequence[Category]) -> list[Agreement]:
    """For each pair of raters who have labelled any of the same categories."""
    ratings = [category.ratings for category in categories]
    found = []
    for one, other in combinations(sorted({id_ for each in ratings for id_ in each}, key=str), 2):
        both = [(each[one], each[other]) for each in ratings if one in each and other in each]
        if pairs := [(a.name, b.name) for a, b in both]:
            blind = all(LabelKind.BLIND in (a.kind, b.kind) for a, b in both)
            found.append(
                Agreement((one, other), len(pairs), _observed(pairs), cohens_kappa(pairs), blind)
            )
    return found
