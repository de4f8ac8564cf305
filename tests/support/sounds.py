"""Made-up sound tracks, and videos that have them."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from engine.types import FloatArray
from engine.video.sound import SAMPLE_RATE as RATE


def noise(seconds: float, level: float = 0.05) -> FloatArray:
    return np.random.default_rng(0).normal(0, level, round(seconds * RATE))


def voice(seconds: float, start: float, end: float) -> FloatArray:
    """Return syllables of gliding pitch from `start` to `end`, in a quiet room."""
    times = np.arange(round(seconds * RATE)) / RATE
    phase = 2 * np.pi * np.cumsum(150 + 40 * np.sin(11 * times)) / RATE
    vowel = sum(np.sin(k * phase) for k in range(2, 9)) * np.abs(np.sin(4 * np.pi * times))
    return np.asarray(0.05 * vowel * ((times >= start) & (times < end)) + noise(seconds, 1e-4))


def music(seconds: int) -> FloatArray:
    """Return a plucked note for each second."""
    times = np.arange(RATE) / RATE
    notes = [np.sin(2 * np.pi * 262 * 1.12**i * times) * np.exp(-5 * times) for i in range(seconds)]
    return 0.2 * np.concatenate(notes) + noise(seconds, 1e-4)


def dub(
    video: Path,
    channels: Sequence[FloatArray],
    path: Path,
    *,
    delay: float = 0.0,
    codec: str = "aac",
) -> Path:
    """Copy a video's picture, `delay` seconds late, beside a sound track at `RATE`."""
    with av.open(video) as source, av.open(str(path), "w") as copy:
        picture = copy.add_stream_from_template(source.streams.video[0])
        layout = {1: "mono", 2: "stereo", 6: "5.1"}[len(channels)]
        track = copy.add_stream(codec, RATE, layout=layout)
        assert isinstance(track, av.AudioStream)
        for packet in source.demux(video=0):
            if packet.dts is not None and packet.pts is not None and packet.time_base:
                shift = round(delay / packet.time_base)
                packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                packet.stream = picture
                copy.mux(packet)
        frame = av.AudioFrame.from_ndarray(np.array(channels, np.float32), "fltp", layout)
        frame.sample_rate, frame.pts, frame.time_base = RATE, 0, Fraction(1, RATE)
        copy.mux([*track.encode(frame), *track.encode(None)])
    return path
