"""A subject's reference episodes, and the scores against them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from engine.evaluation import ReferenceEpisode
from engine.evaluation.references import ReferencePredictions, ReferenceScorer
from engine.types import Progress, part_of
from femap.face_store import FaceStore
from webapp.accounts.service import account_names
from webapp.analyses.models import Span, SpanKind
from webapp.analyses.spans import spans_of
from webapp.evaluations.models import MarkedRecording, References
from webapp.recordings.models import Recording
from webapp.recordings.service import name_of, recordings_of
from webapp.subjects.models import Subject


@dataclass(frozen=True)
class Marked:
    recording: Recording
    episodes: list[ReferenceEpisode]
    origins: list[str]


def marked_recordings(subject: Subject) -> list[Marked]:
    names = account_names()

    def origin(span: Span) -> str:
        how = f"imported from {span.imported_from}" if span.imported_from else "marked"
        return f"{how} by {names[span.author_id]}" if span.author_id else how

    return [
        Marked(
            recording,
            [ReferenceEpisode(span.start, span.end, span.name) for span in spans],
            sorted({origin(span) for span in spans}),
        )
        for recording in recordings_of(subject)
        if recording.reading and (spans := spans_of(recording, SpanKind.REFERENCE))
    ]


def digest_of(marked: Sequence[Marked]) -> str:
    plain = sorted((m.recording.reading, list(map(tuple, m.episodes))) for m in marked)
    return hashlib.sha256(repr(plain).encode()).hexdigest()


def score_references(
    marked: Sequence[Marked],
    faces: Sequence[FaceStore],
    scorer: ReferenceScorer,
    progress: Progress,
) -> References:
    labels, rows, trials = scorer.model.labels, [], []
    for number, each in enumerate(marked):
        recording, episodes = each.recording, each.episodes
        batches = faces[number].batches(0, episodes[-1].end, part_of(progress, number, len(marked)))
        by_model = scorer.by_model(recording.checksum, episodes, batches)
        by_folds = scorer.by_folds(recording.checksum, episodes)
        trials.append(ReferencePredictions.join([by_model, by_folds]))
        rows.append(
            MarkedRecording(
                id=recording.id,
                name=name_of(recording),
                origins=each.origins,
                marked_frames=sum(episode.end - episode.start for episode in episodes),
                frames_by_model=len(by_model),
                frames_by_folds=len(by_folds),
                unknown_labels=sorted({episode.label for episode in episodes} - set(labels)),
                scores=trials[-1].scores(labels),
            )
        )
    return References(recordings=rows, scores=ReferencePredictions.join(trials).scores(labels))
