"""Time the analysis of 720p video, end to end, beside mediapipe's face mesh and bare decoding.

Run with `python -m benchmarks.video`. It exits with 1 if a ratio falls short of its target.
"""

import itertools
import sys
import tempfile
import time
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.frame import VideoFrame

from benchmarks.figures import Figure, Report
from benchmarks.in_process import finish_jobs, installation
from benchmarks.peers import run_peer
from engine.drawing import draw_frames, write_calibration
from engine.face.network import LiteRTNetwork, OpenCVNetwork
from engine.labels import BASIC_LABELS
from engine.video.container import open_video
from engine.video.frames import RATE
from femap.labels import Shows
from femap.reading import face_weights
from tests.support.loops import loop_video
from webapp.analyses.service import analysis_of
from webapp.imports.storing import add_recording
from webapp.maintenance.removal import remove_recording
from webapp.studies.service import own_study
from webapp.subjects.models import Subject
from webapp.subjects.service import add_subject
from webapp.training.service import request_model

SIZE = (1280, 720)
FRAME_RATE = 30
STEP = FRAME_RATE // RATE
BIT_RATE = 8_000_000
TAKE_SECONDS, TAKES = 6, 10
TICKS = TAKE_SECONDS * TAKES * RATE
RUNS = 3
NETWORK_RUNS = 50
# Cameras write both kinds, and only the first has frames that can be left undecoded.
B_FRAMES = {"With B-frames": 3, "Without B-frames": 0}


class Time(NamedTuple):
    wall: float
    processor: float


def timed(work: Callable[[], object]) -> Time:
    wall, processor = time.perf_counter(), time.process_time()
    work()
    return Time(time.perf_counter() - wall, time.process_time() - processor)


def draw_take() -> list[VideoFrame]:
    """An expression a second. The frames between two ticks are blends of both."""
    script = [(label, 1.0) for label in BASIC_LABELS]
    ticks = itertools.islice(draw_frames(script, size=SIZE, seed=1), TAKE_SECONDS * RATE + 1)
    pictures = (
        np.asarray(cv2.addWeighted(earlier, 1 - k / STEP, later, k / STEP, 0), np.uint8)
        for earlier, later in itertools.pairwise(ticks)
        for k in range(STEP)
    )
    return [VideoFrame.from_ndarray(p, format="bgr24").reformat(format="yuv420p") for p in pictures]


def film(path: Path, take: list[VideoFrame], b_frames: int) -> Path:
    once = path.with_suffix(".once.mp4")
    with av.open(str(once), "w") as container:
        options = {"preset": "veryfast", "bf": str(b_frames), "g": str(FRAME_RATE)}
        stream = container.add_stream("libx264", FRAME_RATE, options, bit_rate=BIT_RATE)
        stream.codec_context.width, stream.codec_context.height = SIZE
        for number, frame in enumerate(take):
            frame.pts, frame.time_base = number, Fraction(1, FRAME_RATE)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return loop_video(once, path, TAKES)


def trained_subject(folder: Path) -> Subject:
    """One recording is also analysed, so that all code is loaded before any is timed."""
    subject = add_subject(own_study(None), "drawn")
    for path, expression, pattern in write_calibration(folder, repetitions=3):
        add_recording(subject, path, path.name, Shows(expression, pattern))
    add_recording(subject, path, path.name, None)
    request_model(subject, accept=True)
    finish_jobs(subject)
    return subject


def time_ours(subject: Subject, video: Path) -> Time:
    """From the uploaded file to the stored answers: the jobs that read and analyse it."""
    recording, _ = add_recording(subject, video, video.name, None)
    taken = timed(partial(finish_jobs, subject))
    if recording.faces != TICKS or analysis_of(recording) is None:
        raise RuntimeError(f"FEMap Lab analysed {recording.faces} faces of {TICKS}.")
    remove_recording(recording)
    return taken


def time_mediapipe(video: Path) -> Time:
    result = run_peer("benchmarks.peer_video", video, STEP)
    if result["faces"] != TICKS:
        raise RuntimeError(f"mediapipe found {result['faces']} faces of {TICKS}.")
    return Time(result["wall"], result["processor"])


def decode(video: Path) -> None:
    container, stream = open_video(video)
    with container:
        for _ in container.decode(stream):
            pass


def compare(subject: Subject, video: Path, report: Report) -> None:
    runs = [
        (time_ours(subject, video), time_mediapipe(video), timed(partial(decode, video)))
        for _ in range(RUNS)
    ]
    ours, peer, bare = (min(times) for times in zip(*runs, strict=True))
    for name, taken in (("FEMap Lab", ours), ("mediapipe", peer), ("bare decoding", bare)):
        report.add(Figure(f"  {name} ({taken.processor:.1f} s of processor time)", taken.wall, "s"))
    report.add(Figure("  ours as a multiple of mediapipe's", ours.wall / peer.wall, "×", at_most=1))
    report.add(Figure("  ours as a multiple of bare decoding", ours.wall / bare.wall, "×"))


def compare_runtimes(report: Report) -> None:
    weights = face_weights()
    for name, path, side, output in (
        ("detector", weights.detector, 128, "regressors"),
        ("mesh", weights.mesh, 192, "conv2d_21"),
        ("iris", weights.iris, 64, "output_eyes_contours_and_brows"),
    ):
        image = np.random.default_rng(0).random((side, side, 3), np.float32)
        networks = [runtime(path, [output]) for runtime in (LiteRTNetwork, OpenCVNetwork)]
        runs = [[timed(partial(n, image)).processor for n in networks] for _ in range(NETWORK_RUNS)]
        lite, opencv = 1000 * np.median(runs, axis=0)
        report.add(
            Figure(
                f"the {name} network: LiteRT ({lite:.1f} ms), as fast as OpenCV", opencv / lite, "×"
            )
        )


def main() -> int:
    report = Report(f"A minute of 720p H.264 at {FRAME_RATE} frames a second, best of {RUNS}")
    cv2.setNumThreads(1)  # as in a worker
    with tempfile.TemporaryDirectory() as name, installation(Path(name, "data")):
        subject, take = trained_subject(Path(name, "calibration")), draw_take()
        for kind, b_frames in B_FRAMES.items():
            video = film(Path(name, f"{b_frames}.mp4"), take, b_frames)
            report.add(Figure(f"{kind}, Mbit/s", 8e-6 * video.stat().st_size * RATE / TICKS, ""))
            compare(subject, video, report)
        compare_runtimes(report)
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
