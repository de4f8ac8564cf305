"""A video's sound track, a few seconds at a time, on the picture's clock."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
from av.audio.frame import AudioFrame
from av.audio.resampler import AudioResampler
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition

from engine.errors import InputError
from engine.types import FloatArray
from engine.video.container import open_video

SAMPLE_RATE = 8000  # a telephone's, which keeps all that marks a voice
_PIECE_SECONDS = 10
_MAX_DRIFT = 0.05  # seconds between the samples' count and their stamps; more is a gap


def sound_pieces(path: Path, origin: float) -> Iterator[tuple[float, FloatArray]]:
    """Yield unbroken pieces of mono sound at `SAMPLE_RATE`, each with its start in seconds.

    Times count from `origin` on the file's clock. What cannot be read is left out.
    """
    # PyAV raises ValueError for a layout or a rate that it cannot convert.
    with suppress(InputError, av.FFmpegError, ValueError), open_video(path)[0] as container:
        start, length, held = 0.0, 0.0, list[AudioFrame]()
        for frame in _frames(container):
            now = start + length if frame.time is None else frame.time - origin
            is_broken = abs(now - start - length) > _MAX_DRIFT
            if held and (is_broken or length > _PIECE_SECONDS or _form(frame) != _form(held[0])):
                yield start, _mono(held)
                held = []
            if not held:
                start, length = now, 0.0
            held.append(frame)
            length += frame.samples / frame.sample_rate
        if held:
            yield start, _mono(held)


def _frames(container: InputContainer) -> Iterator[AudioFrame]:
    if (stream := _main_track(container)) is None:
        return
    # PyAV raises IndexError at a stream that begins in mid-file.
    with suppress(av.FFmpegError, IndexError):
        for packet in container.demux(stream):
            with suppress(av.FFmpegError):
                yield from (frame for frame in stream.decode(packet) if frame.sample_rate > 0)


def _main_track(container: InputContainer) -> AudioStream | None:
    tracks = [track for track in container.streams.audio if track.codec_context is not None]
    return min(tracks, key=lambda track: Disposition.default not in track.disposition, default=None)


def _form(frame: AudioFrame) -> tuple[str, str, int]:
    return frame.format.name, frame.layout.name, frame.sample_rate


def _mono(frames: list[AudioFrame]) -> FloatArray:
    resampler, parts = AudioResampler("flt", "mono", SAMPLE_RATE), [np.empty(0, np.float32)]
    for frame in frames:
        frame.pts = None  # or the resampler would act on uneven stamps
    for each in [*frames, None]:
        parts += [part.to_ndarray()[0] for part in resampler.resample(each)]
    return np.nan_to_num(np.concatenate(parts), posinf=0, neginf=0).clip(-8, 8)
