"""The duration that a file states, which is compared with its frames to detect truncation."""

import struct
import uuid
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from engine.video.container import open_video
from engine.video.packets import Packets

_ASF_PROPERTIES = uuid.UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le
_ASF_FIELDS = struct.Struct("<48xQ8xQI")  # playing time in 100 ns, lead-in in ms, flags
_ASF_LIVE = 1


def picture_seconds(container: InputContainer, stream: VideoStream) -> float | None:
    """Return the stated length of the picture alone."""
    if container.format.name == "asf":
        return None  # FFmpeg gives every stream the whole file's length
    # FFmpeg shortens a cut AVI's duration to fit, but keeps the header's count of time units.
    units = stream.frames if container.format.name == "avi" else stream.duration
    return float(units * stream.time_base) if units and stream.time_base else None


def start_seconds(container: InputContainer) -> float:
    """Return the time on the file's clock at which its first stream begins."""
    return max(0.0, (container.start_time or 0) / av.time_base)


def file_seconds(container: InputContainer, path: Path) -> float | None:
    """Return the stated length of the whole file, whose sound may outlast its picture."""
    if container.format.name == "asf":
        return _asf_seconds(path)
    seconds, start = (container.duration or 0) / av.time_base, start_seconds(container)
    # Matroska states where its clock ends, and that need not start at zero.
    if container.format.name.startswith("matroska") and start < seconds:
        return seconds - start
    return seconds or None


def counted_seconds(path: Path) -> float:
    """Return the sum of the frames' durations. It takes a pass over the file, but no decoding."""
    container, stream = open_video(path)
    with container:
        units = sum(packet.duration or 0 for packet in Packets(container, stream))
        return float(units * (stream.time_base or 0))


def _asf_seconds(path: Path) -> float | None:
    # FFmpeg withholds the length of a WMV that is shorter than its header says.
    with path.open("rb") as file:
        _, _, properties = file.read(2**16).partition(_ASF_PROPERTIES)
    if len(properties) < _ASF_FIELDS.size:
        return None
    playing, lead_in, flags = _ASF_FIELDS.unpack_from(properties)
    seconds = playing / 1e7 - lead_in / 1e3
    return seconds if seconds > 0 and not flags & _ASF_LIVE else None
