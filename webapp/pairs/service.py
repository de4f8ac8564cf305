"""A study's conversations: which of them count, and their synchrony."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from sqlalchemy import exists, select
from sqlalchemy.orm import contains_eager

from femap.conversations.study import PairMember, RecordedPair, StudySynchrony
from femap.experiment import in_order
from femap.manifest import conversation_key, conversation_title, why_no_pair
from webapp.database import db
from webapp.jobs.kinds import Kind
from webapp.jobs.models import ACTIVE, Job
from webapp.markers.models import Offset
from webapp.measures.service import awaited_rest
from webapp.pairs.series import series_of
from webapp.recordings.models import Recording
from webapp.results.settings import digest
from webapp.studies.models import Study
from webapp.subjects.models import Subject

RESULTS_KEPT = 64
_DATED = -1e8  # an offset below this is the date and time at which a video began


def has_pairs(study: Study) -> bool:
    in_study = Recording.subject_id == Subject.id, Subject.study_id == study.id
    return bool(db.session.scalar(select(exists().where(*in_study, Recording.pair.is_not(None)))))


@dataclass(frozen=True, eq=False)
class StoredConversation:
    """The recordings that share a pair, a condition and a visit.

    Attributes:
        recordings: in the order of their subjects' groups, and then of their codes.
        offsets: each one's, or None where it has none.
        is_waiting: whether a job is reading one of them.
    """

    recordings: list[Recording]
    offsets: list[float | None]
    is_waiting: bool

    @property
    def names(self) -> dict[str, str | None]:
        first = self.recordings[0]
        return {"pair": first.pair, "condition": first.condition, "visit": first.visit}

    @property
    def title(self) -> str:
        return conversation_title(**self.names)

    @property
    def is_one_video(self) -> bool:
        return len({recording.checksum for recording in self.recordings}) == 1

    @cached_property
    def problem(self) -> str | None:
        """Why the conversation is left out, as words to follow its title, or None if it counts."""
        if cause := why_no_pair([recording.subject.code for recording in self.recordings]):
            return cause
        if overdue := [r.subject.code for r in self.recordings if r.subject.is_overdue]:
            return f"has {' and '.join(overdue)} past their keep-until date"
        if self.is_waiting:
            return "is still being read"
        for recording in self.recordings:
            whose = f"{recording.name} of {recording.subject.code}"
            if not recording.is_measured or awaited_rest(recording.subject):
                return f"lacks the measures of {whose}. That recording's page says why"
            if recording.is_doubted:
                return f"may show someone else in {whose}. Confirm or pick the face"
        a, b = self.recordings
        followed = [[person["places"] for person in each.followed] for each in (a, b)]
        if self.is_one_video and any(places in followed[1] for places in followed[0]):
            return f"follows the same face for {a.subject.code} and {b.subject.code}"
        is_dated = [(offset or 0) < _DATED for offset in self.offsets]
        if not self.is_one_video and any(is_dated) != all(is_dated):
            return "has a date and time as the offset of one camera only. Give both the same kind"
        return None

    @property
    def unsure(self) -> list[Recording]:
        """The recordings in which the choice among several faces was close."""
        return [recording for recording in self.recordings if recording.is_close]

    @property
    def clock(self) -> list[float]:
        """The time in each recording at which the pair's clock reads 0."""
        offsets = [offset or 0.0 for offset in self.offsets]
        if self.is_one_video:
            offsets = [next(filter(None, offsets), 0.0)] * len(offsets)
        # Dates say nothing of when the conversation began, so count from the later camera.
        return [x - min(offsets) for x in offsets] if min(offsets) < _DATED else offsets

    @property
    def inputs(self) -> list[object]:
        """Everything that its result depends on. Any change to a subject raises their revision."""
        return [
            (r.id, r.subject.code, r.subject.group, r.subject.revision) for r in self.recordings
        ]

    def recorded(self, measures: Sequence[str]) -> RecordedPair:
        members = [
            PairMember(
                recording.subject.code, recording.subject.group, series_of(recording), offset
            )
            for recording, offset in zip(self.recordings, self.clock, strict=True)
        ]
        return RecordedPair.of(self.names, members, measures)


class StudyPairs:
    """A study's conversations, in the order of their titles."""

    def __init__(self, study: Study) -> None:
        self._study_id, in_study = study.id, Subject.study_id == study.id
        query = select(Recording, Offset.seconds).join(Subject).outerjoin(Offset)
        query = query.where(in_study, Recording.pair.is_not(None))
        rows = db.session.execute(query.options(contains_eager(Recording.subject))).all()
        reading = Job.state.in_(ACTIVE), Job.kind.in_((Kind.READ, Kind.MEASURE))
        busy = set(
            db.session.scalars(select(Job.recording_id).join(Subject).where(in_study, *reading))
        )
        places = _places(
            [x for row, _ in rows for x in (row.subject.group or "", row.subject.code)]
        )
        rows = sorted(
            rows, key=lambda row: (places[row[0].subject.group or ""], places[row[0].subject.code])
        )
        by_key = defaultdict(list)
        for row in rows:
            by_key[conversation_key(row[0].pair, row[0].condition, row[0].visit)].append(row)
        found = [
            StoredConversation(
                [row[0] for row in own], [row[1] for row in own], any(r[0].id in busy for r in own)
            )
            for own in by_key.values()
        ]
        places = _places([name or "" for each in found for name in each.names.values()])
        self.conversations = sorted(
            found, key=lambda each: [places[name or ""] for name in each.names.values()]
        )

    @cached_property
    def counted(self) -> list[StoredConversation]:
        return [each for each in self.conversations if not each.problem]

    @cached_property
    def state(self) -> str:
        """A digest that changes whenever a result may have changed."""
        return digest([each.inputs for each in self.counted])

    def conversation_of(self, recording: Recording) -> StoredConversation | None:
        return next((each for each in self.conversations if recording in each.recordings), None)

    def problems(self, with_waiting: bool = True) -> list[str]:
        """Return a sentence for each conversation that is left out, or unsure of who is who."""
        said = []
        for each in self.conversations:
            if each.problem and (with_waiting or not each.is_waiting):
                said.append(f"The pair “{each.title}” is left out. It {each.problem}.")
            elif each.unsure and not each.problem:
                codes = " and ".join(recording.subject.code for recording in each.unsure)
                said.append(
                    f"In the pair “{each.title}”, nobody has checked which face is {codes}. See "
                    "Pairs under Results."
                )
        return said

    def synchrony(self, measure: str) -> StudySynchrony:
        """Return the synchrony of the `counted` conversations, cached until one of them changes."""
        kept = _kept(db.engine, self._study_id, self.state, measure)
        if not kept:
            kept.append(StudySynchrony([c.recorded([measure]) for c in self.counted], measure))
        return kept[0]


@lru_cache(maxsize=RESULTS_KEPT)
def _kept(*inputs: object) -> list[StudySynchrony]:
    """Return the cache slot for these inputs: a list that is empty until the result is added."""
    return []


def _places(names: list[str]) -> dict[str, int]:
    return {name: place for place, name in enumerate(in_order(names))}
