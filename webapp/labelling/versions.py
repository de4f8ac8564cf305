"""Words that tell the versions of a subject's categories apart."""

from collections import defaultdict

from webapp.labelling.models import Tree
from webapp.messages import counted
from webapp.recordings.calibration import Source


def reason_for(new: Tree, old: Tree | None) -> str:
    """Why a new tree was made. It names no files, which may be removed later."""
    if old is None:
        return "found for the first time"
    before, after = _by_recording(old), _by_recording(new)
    changed = [id_ for id_ in before.keys() & after.keys() if before[id_] != after[id_]]
    read_again = sum(before[id_][0]["reading"] != after[id_][0]["reading"] for id_ in changed)
    counts = {
        "added": len(after.keys() - before.keys()),
        "removed": len(before.keys() - after.keys()),
        "read again": read_again,
        "described anew": len(changed) - read_again,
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


def _by_recording(tree: Tree) -> dict[str, list[Source]]:
    found = defaultdict(list)
    for source in tree.sources:
        found[source["recording"]].append(source)
    return found
