"""The limits on a recording, checked before any long work."""

from engine.errors import InputError
from engine.video.frames import VideoLimits
from webapp import storage
from webapp.settings import settings

RESERVE = 50 * 10**6
"""Bytes that a new file must leave free, so that the database can still be written."""


def video_limits() -> VideoLimits:
    return VideoLimits(settings().max_recording_hours * 3600, settings().max_frame_side)


def check_size(size: int) -> None:
    if size <= 0:
        raise InputError("The file is empty.")
    if size > (limit := settings().max_recording_gb) * 10**9:
        raise InputError(
            f"The file has {size / 10**9:.3g} GB, and the limit is {limit:g} GB. "
            "Split it, or raise FEMAP_MAX_RECORDING_GB."
        )


def check_room(size: int) -> None:
    if size + RESERVE > (free := storage.free_bytes()):
        raise InputError(
            f"The disk that holds the data folder is too full for this file: it needs "
            f"{(size + RESERVE) / 10**6:,.0f} MB, and {free / 10**6:,.0f} MB are free."
        )
