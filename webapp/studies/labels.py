"""A study's labels: their spelling and their colours."""

from itertools import cycle

from engine.labels import BASIC_LABELS
from webapp.database import db, lock_row
from webapp.names import tidy_name
from webapp.studies.models import OwnLabel, Study

LONGEST_LABEL = 40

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


def spell(text: str) -> str:
    """The one spelling of a label, so that `Happy` and `happiness` are not two."""
    name = tidy_name(text, "label", LONGEST_LABEL).lower()
    return SPELLINGS.get(name, name)


def palette(study: Study) -> dict[str, str]:
    """The colour of each of the study's labels, in the order that they are shown."""
    own = zip((label.name for label in study.own_labels), cycle(OWN_COLOURS), strict=False)
    return {name: BASIC_COLOURS[name] for name in BASIC_LABELS} | dict(own)


def use_label(study: Study, text: str) -> str:
    """Spell a label, and add it to the study if it is new."""
    name = spell(text)
    if name not in palette(study):
        lock_row("study", study.id)  # two people may bring the same label at once
        db.session.refresh(study, ["own_labels"])
        if name not in palette(study):
            study.own_labels.append(OwnLabel(name=name))
    return name


def ink_on(colour: str) -> str:
    """Black or white, whichever reads better on `colour`."""
    red, green, blue = ((channel / 255) ** 2.2 for channel in bytes.fromhex(colour[1:]))
    return "#15171c" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.2 else "#ffffff"
