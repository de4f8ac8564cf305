from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from sqlalchemy import JSON, BigInteger, Double, String, UniqueConstraint, false, select
from sqlalchemy.orm import Mapped, mapped_column, relationship, selectinload, undefer

from engine import archive
from engine.identity import FaceSample, KnownFace
from engine.types import FloatArray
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


class Recording(Row):
    __tablename__ = "recording"
    __table_args__ = (UniqueConstraint("subject_id", "checksum"),)

    subject_id: Mapped[str] = belongs_to("subject")
    name: Mapped[str]
    # Where it came from, with forward slashes, which tells files of the same name apart.
    source_folder: Mapped[str] = mapped_column(default="", server_default="")
    checksum: Mapped[str] = mapped_column(String(64), index=True)
    size: Mapped[int] = mapped_column(BigInteger)
    width: Mapped[int]
    height: Mapped[int]
    is_still: Mapped[bool]
    lead_in: Mapped[float] = mapped_column(Double)  # seconds of sound before the picture
    visit: Mapped[str | None]
    for_analysis: Mapped[bool] = mapped_column(default=False)

    # What reading its faces found. A reading has an id and a folder of its own, and keeps both when
    # it is repeated. Only following another face makes a new one.
    reading: Mapped[str | None] = mapped_column(String(20), index=True)
    reading_version: Mapped[int] = mapped_column(default=1, server_default="1")
    ticks: Mapped[int] = mapped_column(default=0)
    faces: Mapped[int] = mapped_column(default=0)
    usable_faces: Mapped[int] = mapped_column(default=0)
    missing_seconds: Mapped[float] = mapped_column(default=0.0)
    damaged: Mapped[list[Stretch]] = mapped_column(JSON, default=list, server_default="[]")
    file_notes: Mapped[list[str]] = mapped_column(JSON, default=list, server_default="[]")
    turns: Mapped[int] = mapped_column(default=0, server_default="0")  # that set it upright
    strip: Mapped[list[int]] = mapped_column(JSON, default=list)
    face_files: Mapped[dict[str, str]] = mapped_column(
        JSON, default=dict, deferred=True
    )  # checksums
    quality: Mapped[bytes | None]
    appearance: Mapped[bytes | None] = mapped_column(deferred=True)
    # The `Measurements`, with the `length` and `damaged` stretches of the reading that made them.
    measures: Mapped[bytes | None] = mapped_column(deferred=True)
    measures_version: Mapped[int] = mapped_column(default=0, server_default="0")
    mirrored: Mapped[bool] = mapped_column(default=False, server_default=false())  # by the camera
    # With several faces: how many, which was followed, and which was asked for.
    candidates: Mapped[int] = mapped_column(default=0)
    followed: Mapped[int] = mapped_column(default=0)
    choice: Mapped[int | None]
    # Whose face it is.
    face_sample: Mapped[bytes | None] = mapped_column(deferred=True)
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
        """The faces to compute with. Those that an earlier version read count as damaged."""
        if not self.has_current_faces:
            raise DamagedFaces(self.faces_folder)
        return self.stored_faces

    @property
    def same_face(self) -> int | None:
        """The choice with which another reading follows the person that this one did."""
        return self.followed if self.candidates > 1 else None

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
        """The face at a tick, or else just beside it: older results may name one that is gone."""
        found = self.stored_faces.portraits([tick]) or self.stored_faces.portraits(
            range(tick - NEAR_TICKS, tick + NEAR_TICKS + 1)
        )
        return found[min(found, key=lambda near: abs(near - tick))] if found else None

    @property
    def whole_segment(self) -> "Segment | None":
        return next((segment for segment in self.segments if segment.end is None), None)

    @property
    def is_posed(self) -> bool:
        """Whether it was made to show an expression, and so is no result of the study."""
        return bool(self.whole_segment and self.whole_segment.expression)

    @property
    def refusal(self) -> str | None:
        """Why a recording that has been read cannot serve as calibration."""
        return notes.refusal(self.faces, self.usable_faces) if self.reading else None

    @property
    def signature(self) -> FloatArray | None:
        return archive.unpack(self.appearance)["appearance"] if self.appearance else None

    def sample(self) -> FaceSample | None:
        stored = self.face_sample
        return FaceSample.from_arrays(archive.unpack(stored)) if stored else None

    @property
    def is_doubted(self) -> bool:
        """Whether it seems to show someone else, and nobody has confirmed it."""
        return self.id in doubts_about(self.subject)

    @property
    def doubt(self) -> str | None:
        """Why the face that was followed may be the wrong one."""
        if not self.is_doubted:
            return None
        return notes.DOUBTED if self.for_analysis else notes.UNLIKE_SUBJECT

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
    """A file on its way in. The length of its partial file says how far it has come."""

    __tablename__ = "upload"

    subject_id: Mapped[str] = belongs_to("subject")
    name: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)
    stamp: Mapped[str]  # the browser's time of last change, to tell namesakes apart

    subject: Mapped[Subject] = relationship()

    @property
    def study(self) -> Study:
        return self.subject.study

    @property
    def path(self) -> Path:
        return self.subject.folder / f"upload-{self.id}"


def _read_recordings(subject: Subject) -> list[Recording]:
    query = select(Recording).filter_by(subject_id=subject.id).where(Recording.usable_faces > 0)
    options = undefer(Recording.face_sample), selectinload(Recording.segments)
    return list(db.session.scalars(query.options(*options).order_by(Recording.created_at)))


@until_changed
def own_samples(subject: Subject) -> dict[str, FaceSample]:
    """By recording: of the calibration, without any that seems to show someone else."""
    found = [(r, s) for r in _read_recordings(subject) if r.segments and (s := r.sample())]
    confirmed = {number for number, (recording, _) in enumerate(found) if recording.confirmed}
    strangers = KnownFace([sample for _, sample in found]).strangers(confirmed)
    return {r.id: sample for number, (r, sample) in enumerate(found) if number not in strangers}


@until_changed
def doubts_about(subject: Subject) -> frozenset[str]:
    """The unconfirmed recordings that are unlike the calibration as it is now."""
    judged = [r for r in _read_recordings(subject) if r.face_sample and not r.confirmed]
    own = own_samples(subject) if judged else {}
    known = KnownFace(list(own.values()))
    return frozenset(r.id for r in judged if r.id not in own and known.doubts(r.sample()))
