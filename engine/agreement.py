"""How well two raters agree."""

from collections import Counter
from collections.abc import Sequence


def cohens_kappa(pairs: Sequence[tuple[str, str]]) -> float | None:
    """Return Cohen's kappa, or None if both raters gave one and the same label throughout."""
    first, second = map(Counter, zip(*pairs, strict=True))
    by_chance = sum(count * second[label] for label, count in first.items()) / len(pairs)
    agreed = sum(a == b for a, b in pairs)
    return (agreed - by_chance) / (len(pairs) - by_chance) if len(first | second) > 1 else None
