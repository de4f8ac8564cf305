"""Finding a subject's categories in recordings that were added for analysis."""

from collections.abc import Sequence

from engine.errors import InputError
from engine.video.ticks import RATE
from femap.labels import CalibrationLabel
from webapp.labelling.service import current_tree, has_manual_work, request_categories
from webapp.messages import counted, duration
from webapp.recordings.calibration import current_sources, frames_in, recordings_in
from webapp.recordings.models import Recording, Segment
from webapp.recordings.service import name_of, recordings_of, some_of
from webapp.settings import settings
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change

UNPOSED = CalibrationLabel.parse(None, None)


def discover(subject: Subject, only: Recording | None = None) -> list[str]:
    """Add a subject's ordinary recordings, or `only` one of them, to their calibration.

    The recordings stay for analysis too. Return a notice for each reason why some were left out.
    """
    begin_change(subject.id)
    wanted = [r for r in recordings_of(subject) if only in (None, r) and not r.whole_segment]
    added, too_long = _those_that_fit(subject, [r for r in wanted if r.is_discoverable])
    limit = duration(settings().max_calibration_frames / RATE)
    causes = {
        "not read yet": [r for r in wanted if not r.reading],
        "no face is seen well enough to learn from": [r for r in wanted if r.refusal],
        "doubted, until you confirm who it is": [r for r in wanted if r.is_doubted],
        f"calibration holds at most {limit} of face. Take another recording out of it, or raise "
        "FEMAP_MAX_CALIBRATION_FRAMES": too_long,
    }
    notices = [
        f"{counted(len(left), 'recording')} left out ({some_of(map(name_of, left))}): {cause}."
        for cause, left in causes.items()
        if left
    ]
    if not added and (notices or not current_sources(subject)):
        raise InputError(" ".join(notices) or "There is no recording yet. Add one first.")
    for recording in added:
        recording.segments.append(Segment(start=0, expression=None, pattern=UNPOSED.pattern))
    # Edited categories are only found again on request, so request it.
    if added and (tree := current_tree(subject)) and has_manual_work(tree):
        request_categories(subject, tree.preset, tree.seed)
    return notices


def _those_that_fit(
    subject: Subject, recordings: Sequence[Recording]
) -> tuple[list[Recording], list[Recording]]:
    """Split recordings into those that fit in the calibration, taken in order, and the rest."""
    sources = current_sources(subject)
    frames = frames_in(sources, recordings_in(sources))
    fitting, others = list[Recording](), list[Recording]()
    for recording in recordings:
        extended = frames | {recording.id: recording.usable_faces}
        if sum(extended.values()) <= settings().max_calibration_frames:
            frames = extended
            fitting.append(recording)
        else:
            others.append(recording)
    return fitting, others
