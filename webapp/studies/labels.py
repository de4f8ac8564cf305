"""A study's labels: their spelling and their colours."""

from collections.abc import Sequence
from itertools import cycle

from engine.labels import BASIC_LABELS
from webapp.database import db, lock_row
from webapp.names import name_key, tidy_name
from webapp.studies.models import OwnLabel, Study

MAX_LABEL_LENGTH = 40

# Okabe and Ito's palette, which stays distinct with every kind of colour blindness.
BASIC_COLOURS = {
    "neutral": "#999999",
    "happiness": "#F0E442",
    "sadness": "#0072B2",
    "surprise": "#56B4E9",
    "fear": "#CC79A7",
    "anger": "#D55E00",
    "disgust": "#009E73",
}
OWN_COLOURS = ("#E69F00", "#6F4C9B", "#882255", "#999933", "#8C613C", "#44AA99", "#332288")

SPELLINGS = {
    "happy": "happiness",
    "sad": "sadness",
    "surprised": "surprise",
    "afraid": "fear",
    "fearful": "fear",
    "scared": "fear",
    "angry": "anger",
    "disgusted": "disgust",
}


class Palette(dict[str, str]):
    """The colour of each label that a study has or had, in the order that they are shown."""

    def __init__(self, offered: Sequence[str], retired: Sequence[str]) -> None:
        own = zip([*offered, *retired], cycle(OWN_COLOURS), strict=False)
        super().__init__({name: BASIC_COLOURS[name] for name in BASIC_LABELS} | dict(own))
        self.offered = [*BASIC_LABELS, *offered]


def spell(text: str) -> str:
    """A basic label in its one spelling, so that `Happy` is `happiness`; any other as typed."""
    name = tidy_name(text, "label", MAX_LABEL_LENGTH)
    key = name_key(name)
    return key if key in BASIC_LABELS else SPELLINGS.get(key, name)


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


def ink_on(colour: str) -> str:
    """Black or white, whichever reads better on `colour`."""
    red, green, blue = ((channel / 255) ** 2.2 for channel in bytes.fromhex(colour[1:]))
    return "#15171c" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.2 else "#ffffff"
