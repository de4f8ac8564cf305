"""Give all that release 0.1.0 stored the form that 0.2.0 stores

It writes that form itself, and not through the app, whose own may change later.
"""

import hashlib
import io
import logging
import zlib
from collections.abc import Callable, Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import sqlalchemy as sa
from alembic import op

from engine.errors import InputError
from femap.files import write
from webapp.storage import subjects_folder

revision = "0014"
down_revision = "0013"

ANOTHER_FACE = -1

log = logging.getLogger("webapp.migrations")


def upgrade() -> None:
    schema = sa.MetaData()
    schema.reflect(op.get_bind(), only=("recording", "tree", "model", "analysis", "evaluation"))
    recording, tree, model = (schema.tables[name] for name in ("recording", "tree", "model"))

    _convert_recordings(recording)
    for table in (tree, model):
        # A face's number was lost only where another face had been chosen since.
        _rewrite(table, "sources", lambda all_: [_filled(s, face=ANOTHER_FACE) for s in all_])
    _rewrite(model, "categories", lambda all_: [{"amplitude": None} | each for each in all_])
    _rewrite(schema.tables["analysis"], "packed", _complete_predictions)
    _rewrite(schema.tables["evaluation"], "report", _complete_report)
    with op.batch_alter_table("recording") as batch:
        batch.drop_column("unlike_subject")
        batch.alter_column("lead_in", existing_type=sa.Double(), nullable=False)


def _rewrite(table: sa.Table, name: str, convert: Callable[[Any], Any]) -> None:
    """Convert a column one row at a time, since its values may be large."""
    connection = op.get_bind()
    for id_ in connection.scalars(sa.select(table.c.id)).all():
        old = connection.scalar(sa.select(table.c[name]).filter_by(id=id_))
        if (new := convert(old)) != old:
            connection.execute(table.update().filter_by(id=id_).values({name: new}))


def _filled(values: dict[str, Any], **defaults: Any) -> dict[str, Any]:
    return values | {name: x for name, x in defaults.items() if values.get(name) is None}


def _complete_predictions(packed: bytes) -> bytes:
    with np.load(io.BytesIO(packed), allow_pickle=False) as stored:
        if "obscured" in stored:
            return packed
        count = len(stored["ticks"])
        none = np.empty((count, 0), np.float32)
        return _pack({**stored, "intensities": none, "obscured": np.zeros(count, bool)})


def _complete_report(report: dict[str, Any]) -> dict[str, Any]:
    def scores(by_method: dict[str, Any] | None) -> dict[str, Any] | None:
        return by_method and {
            method: {"interval": None, "recall_interval": {}, "takes_by_label": {}}
            | {"unfamiliar_by_label": dict.fromkeys(score["confusion"], 0)}
            | score
            for method, score in by_method.items()
        }

    references = report["references"]
    return report | {
        "held_out": report["held_out"] and _filled(report["held_out"], missing_frames=0),
        "scores": scores(report["scores"]),
        "taus": report["taus"] and [{"interval": None} | each for each in report["taus"]],
        "references": {
            "scores": scores(references["scores"]),
            "recordings": [
                _filled(row, obscured_frames=0, doubted=False) | {"scores": scores(row["scores"])}
                for row in references["recordings"]
            ],
        },
    }


def _convert_recordings(recording: sa.Table) -> None:
    """Only those that 0.1.0 stored have no lead-in."""
    connection, columns = op.get_bind(), recording.c
    old = sa.select(columns.id, columns.subject_id, columns.reading, columns.face_files)
    rows = connection.execute(old.where(columns.lead_in.is_(None))).all()
    for done, row in enumerate(rows):
        log.warning("Converting recording %d of %d for this version.", done + 1, len(rows))
        folder = subjects_folder() / row.subject_id / row.id
        face_files = {
            name: _convert_faces(folder / f"faces-{row.reading}" / name, checksum)
            for name, checksum in row.face_files.items()
        }
        values = {"face_files": face_files, "lead_in": _lead_in(folder / "original")}
        connection.execute(recording.update().filter_by(id=row.id).values(values))
        # Its reader took no sample of the face, so the app reads it again as it does any old one.
        unsampled = recording.update().filter_by(id=row.id, face_sample=None)
        connection.execute(unsampled.values(reading_version=0))


def _lead_in(original: Path) -> float:
    from engine.video.frames import probe

    try:
        return probe(original).lead_in
    except (InputError, OSError):  # importing the file again restores it, and sets this
        return 0.0


def _convert_faces(path: Path, checksum: str) -> str:
    """Compress a batch in place, and return its checksum. A damaged one is left to be mended."""
    try:
        data = path.read_bytes()
        with np.load(io.BytesIO(data), allow_pickle=False) as stored:
            arrays = dict(stored)
    except (OSError, ValueError, EOFError, BadZipFile):  # also a candidate's JPEG
        return checksum
    if "images" not in arrays:  # an interrupted run of this migration has converted it
        return hashlib.sha256(data).hexdigest()
    if hashlib.sha256(data).hexdigest() != checksum:
        return checksum

    import cv2

    quality = [cv2.IMWRITE_JPEG_QUALITY, 90]
    images = (cv2.imencode(".jpg", image, quality)[1].tobytes() for image in arrays.pop("images"))
    arrays |= _joined("images", images) | _joined("portraits", _h264(arrays.pop("portraits")))
    arrays["point_steps"] = _point_steps(arrays.pop("points"))
    write(path, data := _pack(arrays))
    return hashlib.sha256(data).hexdigest()


def _point_steps(points: np.ndarray) -> np.ndarray:
    steps = np.rint(points * 32).clip(-(2**15), 2**15 - 1).astype(np.int16)
    changes = np.diff(steps, axis=0, prepend=np.int16(0))
    folded = ((changes << 1) ^ (changes >> 15)).astype("<i2")
    return np.frombuffer(zlib.compress(folded.view(np.uint8).reshape(-1, 2).T.tobytes()), np.uint8)


def _h264(jpegs: Iterable[bytes]) -> list[bytes]:
    import av
    import cv2

    encoder = av.VideoCodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt = 176, 208, "yuv420p"
    encoder.time_base, encoder.framerate, encoder.thread_count = Fraction(1, 25), Fraction(25), 1
    encoder.options = {"preset": "superfast", "crf": "24", "tune": "zerolatency"}
    encoder.options["x264-params"] = "keyint=20:min-keyint=20:scenecut=0"
    packets = []
    for number, jpeg in enumerate(jpegs):
        picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
        planes = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
        frame.pts = number
        packets += map(bytes, encoder.encode(frame))
    return packets


def _joined(name: str, pieces: Iterable[bytes]) -> dict[str, np.ndarray]:
    listed = list(pieces)
    ends = np.cumsum(list(map(len, listed)), dtype=np.int32)
    return {f"{name}.bytes": np.frombuffer(b"".join(listed), np.uint8), f"{name}.ends": ends}


def _pack(arrays: dict[str, np.ndarray]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()
