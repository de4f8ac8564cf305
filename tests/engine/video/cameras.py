"""Files as cameras write them, made with PyAV alone."""

import os
from fractions import Fraction

import av
import numpy as np

SOUND_RATE = 48_000

CAMERAS = {
    "phone": {"container": "mp4", "rate": Fraction(30000, 1001)},
    "fragmented": {"rate": 30, "muxing": {"movflags": "frag_keyframe+empty_moov"}},
    "slow motion": {"container": "mov", "rate": 240},
    "ten bits": {
        "container": "mov",
        "codec": "libx265",
        "pixels": "yuv420p10le",
        "rate": 25,
        "options": {"x265-params": "log-level=none", "preset": "ultrafast"},
    },
    "browser": {"container": "webm", "codec": "libvpx", "rate": 30, "muxing": {"live": "1"}},
    "vp9": {"container": "webm", "codec": "libvpx-vp9", "rate": 15},
    "av1": {"container": "matroska", "codec": "libsvtav1", "rate": 24},
    "lab": {"container": "avi", "codec": "mjpeg", "pixels": "yuvj420p", "rate": 5},
    "reordered avi": {"container": "avi", "rate": 25},
    "grey": {"container": "matroska", "codec": "ffv1", "pixels": "gray", "rate": 60},
    "camcorder": {"container": "mpegts", "rate": 50},
    "dvd": {"container": "vob", "codec": "mpeg2video", "rate": 25},
    "windows": {"container": "asf", "codec": "wmv2", "rate": 25},
}


def record(
    path,
    pictures,
    *,
    container="mp4",
    codec="libx264",
    rate=10,
    times=None,
    pixels="yuv420p",
    options=None,
    muxing=None,
    prepare=None,
    sound_seconds=0,
    metadata=None,
):
    """Write BGR pictures at `rate`, or at `times` in seconds. `prepare` may change the stream."""
    pictures = list(pictures)
    unit = Fraction(1, 1000) if times else 1 / Fraction(rate)
    stamps = [round(time * 1000) for time in times] if times else range(len(pictures))
    with av.open(str(path), "w", container, options=muxing or {}) as output:
        output.metadata.update(metadata or {})
        if pictures:
            stream = output.add_stream(codec, rate, options or {})
            encoder = stream.codec_context
            encoder.height, encoder.width = pictures[0].shape[:2]
            encoder.pix_fmt, encoder.time_base = pixels, unit
            if prepare:
                prepare(stream)
        if sound_seconds:
            _add_silence(output, sound_seconds)
        for stamp, picture in zip(stamps, pictures, strict=True):
            layout = "gray16le" if picture.ndim == 2 else "bgr24"
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format=layout)
            frame.pts, frame.time_base = stamp, unit
            output.mux(stream.encode(frame))
        if pictures:
            output.mux(stream.encode(None))
    if codec == "libsvtav1" and hasattr(os, "sched_setscheduler"):
        # As root it makes this thread real-time, which later tests would inherit and starve on.
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    return path


def _add_silence(output, seconds):
    stream = output.add_stream("aac", SOUND_RATE, layout="mono")
    samples = np.zeros((1, int(seconds * SOUND_RATE)), np.float32)
    frame = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
    frame.sample_rate, frame.pts = SOUND_RATE, 0
    output.mux(stream.encode(frame) + stream.encode(None))


def clock(times):
    """Pictures that show their own time, up to 6.4 s, as the length of a white bar."""
    for time in times:
        picture = np.zeros((64, 320, 3), np.uint8)
        picture[:, : round(time * 50)] = 255
        yield picture


def read_clock(picture):
    return (picture.mean(axis=(0, 2)) > 128).mean() * 6.4


def steady(seconds, rate):
    return [float(frame / rate) for frame in range(round(seconds * rate))]


def cut(path, share):
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * share)])
    return path


def overwrite(path, start, end):
    """Put noise over the packets of the frames from `start` up to `end` seconds."""
    with av.open(str(path)) as file:
        packets = [p for p in file.demux(video=0) if p.size]
        first = min(p.pts for p in packets)
        hit = [(p.pos, p.size) for p in packets if start <= (p.pts - first) * p.time_base < end]
    begin, length = min(hit)[0], sum(max(hit)) - min(hit)[0]
    data = bytearray(path.read_bytes())
    data[begin : begin + length] = np.random.default_rng(0).bytes(length)
    path.write_bytes(data)
    return path
