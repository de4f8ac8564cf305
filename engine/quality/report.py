"""A recording's measurements in plain words, each with its remedy."""

from dataclasses import dataclass

from engine.labels import NEUTRAL
from engine.quality.meter import Quality
from engine.quality.movement import MOVES, distance
from engine.types import Pattern
from engine.video.ticks import RATE

_MIN_FOUND = 0.9
_MAX_GAP = RATE
_MIN_WIDTH = 80  # pixels
_MIN_SHARE, _AMPLE_WIDTH = 0.1, 160  # a small share of the frame needs many pixels to make up
_MIN_HIGHLIGHT, _MIN_CONTRAST, _MAX_CLIPPED = 70, 45, 0.15
_MAX_SIDELIGHT, _MAX_LIGHT_CHANGE = 2.0, 1.4
_MAX_TURN = 25  # degrees
_MAX_LEFT_OUT = 0.1
_MIN_FACES_TO_MOVE = RATE
_RESTLESS = 1.5 * MOVES  # a resting face may swallow or twitch
_MIN_FACES_TO_ALTERNATE = 4.5 * RATE  # a shorter clip has no room for two takes, only for speech
_UNSTEADY = (
    "The face moves too little to tell an expression from noise or speech: add light, and record"
    " it again in silence."
)


@dataclass(frozen=True)
class Finding:
    topic: str
    text: str
    ok: bool


def findings(
    quality: Quality, expression: str | None, pattern: Pattern | None, neutral: Quality | None
) -> list[Finding]:
    """Return the report on a recording of `expression`.

    `neutral` is the quality of the subject's neutral recording, if there is one.
    """
    report = [Finding("Face found", *_found(quality))]
    if not quality.faces:
        return report
    if not quality.is_still:
        report.append(Finding("Gaps", *_gaps(quality)))
    report += [
        Finding("Face size", *_size(quality)),
        Finding("Light", *_light(quality)),
        Finding("Head turn", *_turn(quality)),
        Finding("Face covered", *_covered(quality)),
    ]
    if expression:
        report.append(Finding("Expression", *_expression(quality, expression, pattern, neutral)))
    return report


def _found(quality: Quality) -> tuple[str, bool]:
    if not quality.faces:
        return "No face was found: face the camera, come closer and add light.", False
    if quality.is_still:
        return "A face was found in the picture.", True
    text = f"The face was found in {_percent(quality.faces, quality.ticks)} of the frames"
    if quality.faces < _MIN_FOUND * quality.ticks:
        return f"{text}: keep the whole face in view.", False
    if quality.unseen > quality.ticks:
        whole = (quality.ticks + quality.unseen) / RATE
        return (
            f"The file has a picture for only {quality.ticks / RATE:.1f} of {whole:.1f} s.",
            False,
        )
    return f"{text}.", True


def _gaps(quality: Quality) -> tuple[str, bool]:
    if not quality.gaps:
        return "The face is never lost for as long as half a second.", True
    gap = f"for {quality.longest_gap / RATE:.1f} s from {quality.longest_gap_start / RATE:.1f} s"
    text = f"The face is lost {_times(quality.gaps)}, {'the longest ' * (quality.gaps > 1)}{gap}"
    if quality.longest_gap > _MAX_GAP:
        return f"{text}: check that nothing you need happens there.", False
    return f"{text}.", True


def _size(quality: Quality) -> tuple[str, bool]:
    width, share = quality.face_width, quality.face_width / quality.frame_side
    size = f"{width:.0f} pixels wide, {share:.0%} of the frame"
    if width < _MIN_WIDTH or (share < _MIN_SHARE and width < _AMPLE_WIDTH):
        return f"The face is small ({size}): move the camera closer or zoom in.", False
    return f"The face is {size}.", True


def _light(quality: Quality) -> tuple[str, bool]:
    highlights = f"highlights at {quality.highlight / 255:.0%} of white"
    if quality.highlight < _MIN_HIGHLIGHT:
        fault = f"The picture is dark ({highlights}): put a lamp or a window in front of the face."
    elif quality.clipped > _MAX_CLIPPED:
        fault = f"{quality.clipped:.0%} of the face is pure white: lower the light or the exposure."
    elif quality.contrast < _MIN_CONTRAST:
        fault = (
            f"The picture is washed out (the face spans {quality.contrast:.0f} of 255 grey levels):"
            " clean the lens and keep bright light from behind the subject."
        )
    elif quality.sidelight > _MAX_SIDELIGHT:
        fault = (
            f"One side of the face is {quality.sidelight:.1f} times as bright as the other:"
            " light it from the front."
        )
    elif quality.light_change > _MAX_LIGHT_CHANGE:
        fault = (
            f"The face is at times {quality.light_change:.1f} times as bright as at others:"
            " keep the light steady."
        )
    else:
        return f"The light is good ({highlights}).", True
    return fault, False


def _turn(quality: Quality) -> tuple[str, bool]:
    text = f"The head is usually turned {quality.turn:.0f}° from the camera"
    if quality.turned:
        text += f", and too far to train on in {_percent(quality.turned, quality.faces)} of frames"
    if quality.turn > _MAX_TURN or quality.turned > _MAX_LEFT_OUT * quality.faces:
        return f"{text}: put the camera at eye level, where the subject looks.", False
    return f"{text}.", True


def _covered(quality: Quality) -> tuple[str, bool]:
    if not quality.covered:
        return "No frame was found in which the face is covered.", True
    share = _percent(quality.covered, quality.faces)
    text = (
        f"The face is covered or partly out of view in {share} of frames, which are not trained on"
    )
    if quality.covered > _MAX_LEFT_OUT * quality.faces:
        return f"{text}: keep hands, hair and cups away from it.", False
    return f"{text}.", True


def _expression(
    quality: Quality, expression: str, pattern: Pattern | None, neutral: Quality | None
) -> tuple[str, bool]:
    if not quality.usable:
        return f"No frame shows the face well enough to judge {expression}: record it again.", False
    if expression == NEUTRAL:
        return _at_rest(quality)
    if pattern == "held" or quality.is_still:
        return _held(quality, expression, neutral)
    if quality.unsteady:
        return _UNSTEADY, False
    if quality.repetitions:
        about = "about " * (quality.repetitions > 1)
        return f"The face leaves rest {about}{_times(quality.repetitions)}.", True
    if _differs(quality, neutral):
        return (
            "The face differs from the neutral recording but never relaxes: mark the recording as"
            f" held, or record {expression} again in turn with neutral."
        ), False
    return (
        f"The face never leaves rest, so {expression} does not show: record it again, more"
        " strongly and in turn with neutral."
    ), False


def _at_rest(quality: Quality) -> tuple[str, bool]:
    if quality.movement > _RESTLESS:
        if quality.unsteady:
            return _UNSTEADY, False
        return (
            f"The face leaves rest {_times(quality.repetitions)}: record neutral again, relaxed"
            " and without speaking."
        ), False
    if quality.usable < _MIN_FACES_TO_MOVE:
        return "There is under a second of the face, which is taken to be neutral.", True
    return "The face stays at rest.", True


def _held(quality: Quality, expression: str, neutral: Quality | None) -> tuple[str, bool]:
    clearly_moves = quality.movement > _RESTLESS and not quality.unsteady
    if clearly_moves and quality.repetitions > 1 and quality.usable >= _MIN_FACES_TO_ALTERNATE:
        return (
            f"The face leaves rest about {_times(quality.repetitions)}, yet every frame counts"
            f" as {expression}: unless that is speech, mark the recording as alternating."
        ), False
    if neutral is None or not neutral.usable:
        return f"There is no neutral recording yet to compare {expression} with.", True
    if _differs(quality, neutral):
        return "The face differs from the neutral recording.", True
    if quality.repetitions and not quality.unsteady:
        return (
            "The face is mostly as in the neutral recording, but leaves rest"
            f" {_times(quality.repetitions)}: mark the recording as alternating."
        ), False
    return (
        f"The face is as in the neutral recording, so {expression} does not show: record it"
        " again, more strongly."
    ), False


def _differs(quality: Quality, neutral: Quality | None) -> bool:
    return bool(neutral and neutral.usable and distance(quality.usual, neutral.usual) >= MOVES)


def _percent(part: int, whole: int) -> str:
    """Return a rounded percentage, which is 0% or 100% only if that is exact."""
    share = part / whole
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")
