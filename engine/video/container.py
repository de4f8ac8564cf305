"""Opening a video file, with an error that names the cause if it cannot be read."""

from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from engine.errors import InputError

# Only formats that hold their own pictures. FFmpeg would follow a playlist to other files.
_DEMUXERS = "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,mxf,dv,gif,yuv4mpegpipe"
_SOUND_DEMUXERS = "wav,mp3,aac,flac,aiff"  # opened only to say that they hold no picture
_OPTIONS = {"format_whitelist": f"{_DEMUXERS},{_SOUND_DEMUXERS}", "protocol_whitelist": "file"}
_TS_OPTIONS = _OPTIONS | {"merge_pmt_versions": "1"}  # joined parts may renumber their streams

# PyAV 18 fails on a title that is not UTF-8 unless told this, and PyAV 19 fails if it is told.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__ < "19" else {}

_DECODING_THREADS = 6
"""The decoder's threads: more than a small machine's cores, as most wait for reference frames."""

_PLAYLIST_STARTS = (b"#EXTM3U", b"ffconcat", b"[playlist]")
_VIDEO_STARTS = (b"\x1a\x45\xdf\xa3", b"\x30\x26\xb2\x75", b"FLV")  # Matroska, ASF, Flash
_ARCHIVE_STARTS = (b"PK\x03\x04", b"\x1f\x8b", b"Rar!", b"7z\xbc\xaf")
_HEIF_BRANDS = (b"ftypheic", b"ftypheix", b"ftypmif1", b"ftypavif")

CUT_OFF = (
    "The video is cut off or damaged, and no frame of it can be read. "
    "Copy it again from the camera."
)


def open_video(path: Path) -> tuple[InputContainer, VideoStream]:
    """Return the open file, which the caller must close, and its main picture stream."""
    head = _read_head(path)
    if head[4:12] in _HEIF_BRANDS:
        # FFmpeg would hand over one tile of the photo as if it were the whole.
        raise InputError("HEIC and AVIF photos cannot be read. Save the photo as JPEG or PNG.")
    is_ts = b"GG" in (head[0:189:188], head[4:197:192])  # its packets begin with a G
    options = _TS_OPTIONS if is_ts else _OPTIONS
    try:
        # The prefix keeps a colon in the name from being read as a protocol.
        container = av.open(f"file:{path}", container_options=options, **_ANY_METADATA)
    except av.FFmpegError as error:
        raise InputError(_why_unreadable(head)) from error
    assert isinstance(container, InputContainer)
    try:
        stream = _main_stream(container)
    except InputError:
        container.close()
        raise
    codec = stream.codec_context
    codec.thread_type, codec.thread_count = "AUTO", _DECODING_THREADS
    return container, stream


def _read_head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            head = file.read(512)
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}.") from error
    if not head:
        raise InputError("The file is empty.")
    return head


def video_tracks(container: InputContainer) -> list[VideoStream]:
    # Cover art is a picture stream too.
    return [s for s in container.streams.video if Disposition.attached_pic not in s.disposition]


def _main_stream(container: InputContainer) -> VideoStream:
    """Return the stream that a player shows: the first marked as default, or else the largest."""
    streams = video_tracks(container)
    if not streams:
        if container.streams.audio:
            raise InputError("The file holds only sound, and no picture.")
        raise InputError(CUT_OFF)
    decodable = [stream for stream in streams if stream.codec_context is not None]
    if not decodable:
        raise InputError("The video's codec is not supported. Convert it to H.264 in MP4.")
    largest = max(decodable, key=lambda s: s.codec_context.width * s.codec_context.height)
    return next((s for s in decodable if Disposition.default in s.disposition), largest)


def _why_unreadable(head: bytes) -> str:
    if head.lstrip().startswith(_PLAYLIST_STARTS):
        return "The file is a playlist that points at other files, not a video."
    if head[4:8] in (b"ftyp", b"mdat") or head[8:12] == b"AVI " or head.startswith(_VIDEO_STARTS):
        return CUT_OFF
    if head.startswith(_ARCHIVE_STARTS):
        return "The file is an archive or a document, not a video. Unpack any videos in it first."
    if all(byte >= 0x20 or byte in b"\t\r\n" for byte in head):
        return "The file holds text, not a video."
    return (
        "The file is not a video or a still in a known format. "
        "MP4, MOV, WebM, MKV, AVI, MTS, WMV, PNG, JPEG and TIFF all work."
    )
