"""A study's labels: their spelling and their colours."""

from collections.abc import Sequence

from engine.labels import BASIC_LABELS
from femap.labels import (
    label_colours,
    spell,
)
from femap.names import name_key
from webapp.database import db, lock_row
from webapp.studies.models import OwnLabel, Study


class Palette(dict[str, str]):
    """The colour of each label that a study has or had, in the order that they are shown."""

    def __init__(self, offered: Sequence[str], retired: Sequence[str]) -> None:
        super().__init__(label_colours([*offered, *retired]))
        self.offered = [*BASIC_LABELS, *offered]


def palette(study: Study) -> Palette:
    labels = study.own_labels
    return Palette([x.name for x in labels if not x.retired], [x.name for x in labels if x.retired])


def offered_label(study: Study, name: str) -> str | None:
    """The label that differs from `name` in letter case at most."""
    return next((x for x in palette(study).offered if name_key(x) == name_key(name)), None)


def use_label(study: Study, text: str) -> str:
    """Spell a label as the study does, and add it to the study if it is new."""
    name = spell(text)
    if not offered_label(study, name):
        lock_row("study", study.id)  # two people may bring the same label at once
        db.session.refresh(study, ["own_labels"])
    if known := offered_label(study, name):
        return known
    if retired := next((label for label in study.own_labels if label.name == name), None):
        retired.retired = False
    else:
        study.own_labels.append(OwnLabel(name=name, retired=False))
    return name
