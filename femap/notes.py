"""What a researcher should be told about a recording that has been read."""

from collections.abc import Sequence

from engine.types import BoolArray
from engine.video.ticks import RATE

UNLIKE_SUBJECT = "The face is unlike the subject's other recordings. Is it the right person?"
NOT_TRAINED_ON = f"{UNLIKE_SUBJECT} It is left out of training until it is confirmed."
DOUBTED = f"{UNLIKE_SUBJECT} Its rows are doubted, and count in no summary until it is confirmed."
TRAINED_ON = "The model was trained on it, so these rows do not test it."
TOO_LITTLE = (
    "There is too little to hold any out, so there is no held-out score. Record at least two "
    "labels twice or more: as separate recordings, or as repetitions with neutral between them."
)
ONE_CATEGORY = (
    "Only one category was found: the face hardly changes in these recordings. "
    "Add recordings of other expressions."
)
_OFTEN = 0.1


class RecordingWarning(UserWarning):
    """The warning that a file was read, but that something about it may affect the result."""


def refusal(faces: int, usable_faces: int) -> str | None:
    """Return why a recording cannot serve as calibration, or None if it can."""
    if usable_faces:
        return None
    if faces:
        return "The face is turned away or covered throughout, so nothing can be learnt from it."
    return "No face was found in it. Record the face from the front, in even light."


def several_people(seconds_in_view: Sequence[float], followed: Sequence[int]) -> str | None:
    """Return a note on who was followed, or None if nobody else is in view."""
    if len(followed) == len(seconds_in_view):
        return None
    numbers = " and ".join(str(number + 1) for number in followed)
    seconds = sum(seconds_in_view[number] for number in followed)
    return (
        f"It shows {len(seconds_in_view)} people, and number {numbers} from the left or by arrival "
        f"was followed, who is in view for {seconds:.1f} s."
    )


def covered_eyes(eyes_seen: BoolArray) -> list[str]:
    """Return a note, in a list, if the eyes are covered in more than a few of the faces."""
    if not len(eyes_seen) or (share := 1 - eyes_seen.mean()) < _OFTEN:
        return []
    return [
        f"The eyes are covered, as by sunglasses, in {share:.0%} of the frames with a face. "
        "Those have no measures of eyes and brows."
    ]


def shortfall(ticks: int, missing_seconds: float) -> str | None:
    """Return a note that the file is cut off, or None if it is whole."""
    if not missing_seconds:
        return None
    read, claimed = ticks / RATE, ticks / RATE + missing_seconds
    return f"The file is cut off: only about {read:.0f} of its {claimed:.0f} s could be read."
