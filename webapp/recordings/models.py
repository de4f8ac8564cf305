"""The tables of recordings, segments and uploads, and the check of whom each shows."""

import zlib
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypedDict

import numpy as np
from sqlalchemy import JSON, BigInteger, Double, String, UniqueConstraint, false, select
from sqlalchemy.orm import Mapped, mapped_column, relationship, selectinload, undefer

from engine import archive
from engine.face.doubts import strangers
from engine.face.likeness import Likeness
from engine.versions import VERSIONS
from engine.video.faults import Stretch
from engine.video.ticks import RATE
from femap import notes
from femap.face_store import DamagedFaces, FaceStore
from femap.measures import Measurements
from webapp.database import Row, belongs_to, db
from webapp.studies.models import Study
from webapp.subjects.models import Subject
from webapp.subjects.service import until_changed

if TYPE_CHECKING:
    from femap.reading import Reading

NEAR_TICKS = 3


class PersonInView(TypedDict):
    seconds: float | None  # None until it is read by this version
    places: list[list[float]]  # as `FaceReader.person_at` takes them
    beside: list[int]  # the numbers of those who are ever in view at the same time
    followed: bool


class Recording(Row):
    """A subject's video or still, with what reading it has found."""

    __tablename__ = "recording"
    __table_args__ = (UniqueConstraint("subject_id", "checksum"),)

    subject_id: Mapped[str] = belongs_to("subject")
    name: Mapped[str]
    # The folder that it came from, with forward slashes, to tell files of the same name apart.
    source_folder: Mapped[str] = mapped_column(default="", server_default="")
    checksum: Mapped[str] = mapped_column(String(64), index=True)
    size: Mapped[int] = mapped_column(BigInteger)
    width: Mapped[int]
    height: Mapped[int]
    is_still: Mapped[bool]
    lead_in: Mapped[float] = mapped_column(Double)  # seconds of sound before the picture
    visit: Mapped[str | None]
    for_analysis: Mapped[bool] = mapped_column(default=False)
    # Its `Seat` in a conversation, and whether a person, not a manifest, has set the pair.
    pair: Mapped[str | None]
    condition: Mapped[str | None]
    side: Mapped[str | None]
    is_paired_by_hand: Mapped[bool] = mapped_column(default=False, server_default=false())

    # The id of its reading, which names the folder of faces. Reading again keeps the id, and only
    # following another face makes a new one.
    reading: Mapped[str | None] = mapped_column(String(20), index=True)
    reading_version: Mapped[int] = mapped_column(default=1, server_default="1")
    ticks: Mapped[int] = mapped_column(default=0)
    faces: Mapped[int] = mapped_column(default=0)
    usable_faces: Mapped[int] = mapped_column(default=0)
    missing_seconds: Mapped[float] = mapped_column(default=0.0)
    damaged: Mapped[list[Stretch]] = mapped_column(JSON, default=list, server_default="[]")
    file_notes: Mapped[list[str]] = mapped_column(JSON, default=list, server_default="[]")
    turns: Mapped[int] = mapped_column(default=0, server_default="0")  # to set it upright
    strip: Mapped[list[int]] = mapped_column(JSON, default=list)
    # The checksum of each file of stored faces.
    face_files: Mapped[dict[str, str]] = mapped_column(JSON, default=dict, deferred=True)
    quality: Mapped[bytes | None]
    # The `Measurements`, with the `length` and `damaged` stretches of the reading that made them.
    measures: Mapped[bytes | None] = mapped_column(deferred=True)
    measures_version: Mapped[int] = mapped_column(default=0, server_default="0")
    mirrored: Mapped[bool] = mapped_column(default=False, server_default=false())  # by the camera
    # Who is in it, whether the choice among them was close, and whom a person has picked.
    people: Mapped[list[PersonInView]] = mapped_column(JSON, default=list, server_default="[]")
    is_close: Mapped[bool] = mapped_column(default=False, server_default=false())
    choice: Mapped[list[PersonInView]] = mapped_column(JSON, default=list, server_default="[]")
    face: Mapped[int] = mapped_column(default=0)  # rises when someone is no longer followed
    # The followed face's `Likeness`, for checking whose it is.
    likeness: Mapped[bytes | None] = mapped_column(deferred=True)
    # Whether an earlier version doubted it. A migration sets this, since the present version cannot
    # compare that version's likeness.
    was_doubted: Mapped[bool] = mapped_column(default=False, server_default=false())
    confirmed: Mapped[bool] = mapped_column(default=False, server_default=false())  # by a person

    was_restored = False  # not stored: adding its file has just replaced a lost original

    subject: Mapped[Subject] = relationship()
    segments: Mapped[list["Segment"]] = relationship(
        back_populates="recording",
        order_by="Segment.start",
        cascade="all, delete-orphan",
        passive_deletes=True,
    )

    @property
    def study(self) -> Study:
        return self.subject.study

    @property
    def folder(self) -> Path:
        return self.subject.folder / self.id

    @property
    def original(self) -> Path:
        return self.folder / "original"

    @property
    def preview(self) -> Path:
        return self.folder / "preview.mp4"

    @property
    def faces_folder(self) -> Path:
        return self.folder / f"faces-{self.reading}"

    @property
    def seconds(self) -> float:
        return self.ticks / RATE

    @property
    def stored_faces(self) -> FaceStore:
        return FaceStore(self.faces_folder, self.face_files)

    @property
    def has_current_faces(self) -> bool:
        return self.reading_version == VERSIONS["reading"]

    def current_faces(self) -> FaceStore:
        """Return the stored faces, or raise `DamagedFaces` if an earlier version read them."""
        if not self.has_current_faces:
            raise DamagedFaces(self.faces_folder)
        return self.stored_faces

    @property
    def followed(self) -> list[PersonInView]:
        return [person for person in self.people if person["followed"]]

    @property
    def listing(self) -> str:
        """A token that changes whenever the positions in `people` may refer to other people."""
        return str(zlib.crc32(repr([person["places"] for person in self.people]).encode()))

    @property
    def is_measured(self) -> bool:
        return self.has_current_faces and self.measures_version == VERSIONS["measures"]

    def measurements(self) -> Measurements:
        return Measurements.from_arrays(archive.unpack(self.measures or b""))

    def keep_measurements(self, reading: "Reading") -> None:
        extent = {"length": np.array(reading.ticks), "damaged": np.array(reading.damaged, int)}
        self.measures = archive.pack(reading.measurements.to_arrays() | extent)
        self.measures_version = VERSIONS["measures"]

    def portrait(self, tick: int) -> bytes | None:
        """Return the JPEG portrait at a tick or, failing that, within `NEAR_TICKS` of it.

        Older results may name a tick whose face a later reading did not find.
        """
        found = self.stored_faces.portraits([tick]) or self.stored_faces.portraits(
            range(tick - NEAR_TICKS, tick + NEAR_TICKS + 1)
        )
        return found[min(found, key=lambda near: abs(near - tick))] if found else None

    @property
    def whole_segment(self) -> "Segment | None":
        return next((segment for segment in self.segments if segment.end is None), None)

    @property
    def is_posed(self) -> bool:
        """Whether it was made to show an expression, and so is left out of the study's results."""
        return bool(self.whole_segment and self.whole_segment.expression)

    @property
    def is_unposed_calibration(self) -> bool:
        """Whether it is analysed, and categories are also sought in the whole of it."""
        return self.for_analysis and bool(self.whole_segment) and not self.is_posed

    @property
    def is_discoverable(self) -> bool:
        """Whether it could be added to the calibration as unposed footage.

        A doubted recording cannot, since calibration counts as evidence of who the subject is.
        """
        return bool(self.usable_faces) and not (self.whole_segment or self.is_doubted)

    @property
    def refusal(self) -> str | None:
        """Why a recording that has been read cannot serve as calibration."""
        return notes.refusal(self.faces, self.usable_faces) if self.reading else None

    @property
    def is_doubted(self) -> bool:
        """Whether it seems to show someone else, and nobody has confirmed it."""
        return (self.was_doubted and not self.confirmed) or self.id in doubts_about(self.subject)

    @property
    def is_unchecked(self) -> bool:
        """Whether its identity is unchecked: it is the subject's only one, and is not confirmed."""
        return not self.confirmed and [each.id for each in _judged(self.subject)] == [self.id]

    @property
    def doubt(self) -> str | None:
        """The notice that the followed face may be someone else's, or None."""
        if not self.is_doubted:
            return None
        if self.is_unposed_calibration:
            return f"{notes.DOUBTED} Nor is it trained on."
        return notes.NOT_TRAINED_ON if self.segments else notes.DOUBTED

    @property
    def shortfall(self) -> str | None:
        return notes.shortfall(self.ticks, self.missing_seconds)


class Segment(Row):
    """A stretch of a recording that is part of its subject's calibration."""

    __tablename__ = "segment"

    recording_id: Mapped[str] = belongs_to("recording")
    start: Mapped[int] = mapped_column(default=0)  # ticks
    end: Mapped[int | None]  # just past the last tick; None for the whole recording
    expression: Mapped[str | None]
    pattern: Mapped[str]

    recording: Mapped[Recording] = relationship(back_populates="segments")

    @property
    def study(self) -> Study:
        return self.recording.study


class Upload(Row):
    """An unfinished upload. The length of its partial file says how much has arrived."""

    __tablename__ = "upload"

    subject_id: Mapped[str] = belongs_to("subject")
    name: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)
    stamp: Mapped[str]  # the file's modification time, to tell files of one name apart

    subject: Mapped[Subject] = relationship()

    @property
    def study(self) -> Study:
        return self.subject.study

    @property
    def path(self) -> Path:
        return self.subject.folder / f"upload-{self.id}"


class JudgedRecording(NamedTuple):
    """A recording's likeness, and the verdict on whether it shows its subject."""

    id: str
    likeness: Likeness
    is_vouched: bool  # as calibration, or by a confirmation
    is_close: bool
    is_doubted: bool


@until_changed
def _judged(subject: Subject) -> list[JudgedRecording]:
    """Check each recording's likeness against the subject's others, and list them oldest first."""
    query = select(Recording).filter_by(subject_id=subject.id, reading_version=VERSIONS["reading"])
    query = query.where(Recording.likeness.is_not(None)).order_by(Recording.created_at)
    options = undefer(Recording.likeness), selectinload(Recording.segments)
    rows = db.session.scalars(query.options(*options)).all()
    calibration = tuple(number for number, r in enumerate(rows) if r.segments)
    confirmed = tuple(number for number, r in enumerate(rows) if r.confirmed)
    likenesses, doubted = _compared(tuple(r.likeness or b"" for r in rows), calibration, confirmed)
    return [
        JudgedRecording(
            r.id, likenesses[i], bool(r.segments or r.confirmed), r.is_close, i in doubted
        )
        for i, r in enumerate(rows)
    ]


@lru_cache(maxsize=64)
def _compared(
    stored: tuple[bytes, ...], calibration: tuple[int, ...], confirmed: tuple[int, ...]
) -> tuple[list[Likeness], list[int]]:
    """Return the stored likenesses, and the indices of the `strangers` among them.

    It is cached by its inputs, which a change such as a rating leaves as they are.
    """
    likenesses = [np.frombuffer(each, "<f4") for each in stored]
    return likenesses, strangers(likenesses, calibration, confirmed)


def own_recordings(subject: Subject) -> list[JudgedRecording]:
    """Return the subject's recordings that are neither doubted nor a close choice of face."""
    return [each for each in _judged(subject) if not (each.is_doubted or each.is_close)]


@until_changed
def doubts_about(subject: Subject) -> frozenset[str]:
    """Return the ids of the unconfirmed recordings that are unlike the subject's others."""
    return frozenset(each.id for each in _judged(subject) if each.is_doubted)
