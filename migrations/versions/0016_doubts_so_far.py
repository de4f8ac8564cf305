"""Keep the doubts of release 0.2.0, until each recording is read and judged again

That release judged them afresh for every page, so its rule is repeated here, once.
"""

import io
from collections import defaultdict
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op
from numpy.lib.stride_tricks import sliding_window_view

revision = "0016"
down_revision = "0015"

# For each condition: the change that is no news, the limit's rise for each unit more, and its cap.
TOLERATED = np.array([0.1, 0.12, 0.05, 5, 8, 0.2, 0.15, 0.15, 0.5, 0])
RISE = np.array([0.4, 0.4, 1.2, 0.015, 0.015, 0.1, 0.3, 0.3, 0.08, 0])
MAX_RISE = np.array([0.15, 0.1, 0.12, 1, 1, 0.08, 0.04, 0.04, 0.04, 0])


def upgrade() -> None:
    column = sa.Column("was_doubted", sa.Boolean(), nullable=False, server_default=sa.false())
    op.add_column("recording", column)
    connection, schema = op.get_bind(), sa.MetaData()
    schema.reflect(connection, only=("recording", "segment"))
    recording, segment = schema.tables["recording"], schema.tables["segment"]
    calibration = set(connection.scalars(sa.select(segment.c.recording_id)))
    c, by_subject = recording.c, defaultdict(list)
    sampled = sa.select(c.id, c.subject_id, c.confirmed, c.face_sample).order_by(c.created_at)
    for row in connection.execute(sampled.where(c.face_sample.is_not(None), c.usable_faces > 0)):
        by_subject[row.subject_id].append(row)
    for rows in by_subject.values():
        samples = [Sample(row) for row in rows]
        own = _without_strangers([each for each in samples if each.id in calibration])
        spreads = {each: each.nearest(own)[1] for each in own}
        for each in samples:
            if own and not each.confirmed and each not in own and _excess(each, own, spreads) > 0:
                connection.execute(
                    recording.update().filter_by(id=each.id).values(was_doubted=True)
                )
    with op.batch_alter_table("recording") as batch:
        batch.drop_column("face_sample")


class Sample:
    def __init__(self, row: Any) -> None:
        self.id, self.confirmed = row.id, row.confirmed
        with np.load(io.BytesIO(row.face_sample), allow_pickle=False) as stored:
            edges = stored["edges"].astype(np.float32)
            self.conditions, self.frames = stored["conditions"], int(stored["frames"])
        halves = np.array([edges, edges[:, ::-1, (6 - np.arange(12)) % 12]])[:, :, :6]
        windows = sliding_window_view(halves, (3, 3), axis=(1, 2))[:, ::2]
        patches = windows.reshape(2, -1, 108).swapaxes(0, 1)
        self.patches = patches / (np.linalg.norm(patches, axis=2, keepdims=True) + 1e-6)

    def nearest(self, samples: list["Sample"]) -> tuple[np.ndarray, float]:
        """Return the least change of each condition from the others, and the face's distance."""
        others = [each for each in samples if each is not self]
        if not others:
            return np.zeros(len(RISE)), np.inf
        changes = np.abs(self.conditions - [each.conditions for each in others]).min(axis=0)
        theirs = np.array([each.patches for each in others]).swapaxes(-1, -2)
        unlike = np.sort(1 - (self.patches @ theirs).max(axis=(0, 2, 3)))
        return changes, float(np.sqrt(max(unlike[: len(unlike) // 2].mean(), 0)))


def _without_strangers(kept: list[Sample]) -> list[Sample]:
    while len(kept) > 1:
        spreads = {each: each.nearest(kept)[1] for each in kept}
        excess = {
            each: _excess(each, [other for other in kept if other is not each], spreads)
            for each in kept
            if not each.confirmed
        }
        if not (unlike := [each for each in excess if excess[each] > 0]):
            break
        kept.remove(unlike[-1] if len(kept) == 2 else max(unlike, key=excess.__getitem__))
    return kept


def _excess(sample: Sample, known: list[Sample], spreads: dict[Sample, float]) -> float:
    """Return how far a sample lies beyond the limit for showing the known person."""
    (changes, distance), limit = sample.nearest(known), 0.29
    if len(known) > 1:
        spread = float(np.median([spreads[each] for each in known]))
        limit = max(limit, spread + 0.06)
        if changes[-1] > 0.4 and changes[-2] < 0.25:  # other skin in the same light
            limit = min(limit, 2 * spread)
    limit += np.clip((changes - TOLERATED) * RISE, 0, MAX_RISE).sum() + 0.16 / len(known) ** 1.5
    return float(distance - limit - 0.12 / min(sample.frames, max(s.frames for s in known)))
