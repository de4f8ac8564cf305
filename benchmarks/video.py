"""Time the reading of a real face in 720p, beside mediapipe's face mesh and FFmpeg's decoding.

Run with `python -m benchmarks.video`. It exits with 1 if a figure is past its regression bound.
"""

import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import av
import cv2
import numpy as np
from av.video.frame import VideoFrame

import femap
from benchmarks.figures import Figure, Report
from benchmarks.in_process import finish_jobs, installation
from benchmarks.peers import run_peer
from benchmarks.rig import installed
from engine.video.ticks import RATE
from learning.data import data_folder
from tests.support.installation import FEMAP, Installation
from tests.support.loops import loop_video
from webapp.analyses.service import analysis_of
from webapp.imports.storing import add_recording
from webapp.maintenance.removal import remove_recording
from webapp.subjects.service import subject_coded

SIZE = (1280, 720)
FRAME_RATE = 30
BIT_RATE = 8_000_000
LAP_SECONDS = 4
TICKS = 60 * RATE
NATIVE_SECONDS = 40
GRAIN = 2.0  # a sensor's noise, which the small source lacks
RUNS = 2
CLIP, ACTOR, STRANGER = "01-02-03_01.mp4", "a01", "a03"
# Cameras write both kinds, and only the first has frames that can be left undecoded.
B_FRAMES = {"with B-frames": 3, "without B-frames": 0}


class Limits(NamedTuple):
    """The target and the regression bound of our time ÷ a peer's."""

    at_most: float
    fails_above: float


OF_MEDIAPIPE = Limits(at_most=1.0, fails_above=1.7)
OF_FFMPEG = Limits(at_most=1.4, fails_above=1.9)
OF_FFMPEG_DOUBTED = Limits(at_most=1.4, fails_above=2.1)


class Time(NamedTuple):
    wall: float
    processor: float


def timed(work: Callable[[], object]) -> Time:
    """Return the wall and processor time of some work, including children that have ended."""

    def used() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    wall, processor = time.perf_counter(), used()
    work()
    return Time(time.perf_counter() - wall, used() - processor)


def film(clip: Path, path: Path, b_frames: int) -> Path:
    """Write one lap: two seconds of an actor's speech, enlarged, then the same backwards."""
    with av.open(clip) as source:
        frames = [frame.to_ndarray(format="bgr24") for frame in source.decode(video=0)]
    frames = frames[-LAP_SECONDS * FRAME_RATE // 2 :]  # a clip may begin in black
    width, height = SIZE
    margin = (width - height * frames[0].shape[1] // frames[0].shape[0]) // 2
    random = np.random.default_rng(0)
    with av.open(str(path), "w") as container:
        options = {"preset": "veryfast", "bf": str(b_frames), "g": str(FRAME_RATE)}
        stream = container.add_stream("libx264", FRAME_RATE, options, bit_rate=BIT_RATE)
        stream.codec_context.width, stream.codec_context.height = SIZE
        for number, small in enumerate(frames + frames[::-1]):
            large = cv2.resize(small, (width - 2 * margin, height), interpolation=cv2.INTER_CUBIC)
            large = cv2.copyMakeBorder(large, 0, 0, margin, margin, cv2.BORDER_REPLICATE)
            grainy = large + GRAIN * random.standard_normal((height, width, 1), np.float32)
            frame = VideoFrame.from_ndarray(grainy.clip(0, 255).astype(np.uint8), format="bgr24")
            frame.pts, frame.time_base = number, Fraction(1, FRAME_RATE)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def minutes_of(lap: Path, minutes: int) -> Path:
    return loop_video(lap, lap.with_stem(f"{lap.stem}-{minutes}"), minutes * 60 // LAP_SECONDS)


def train_actors(lab: Installation, folder: Path) -> None:
    header, *rows = (folder / "manifest.csv").read_text().splitlines()
    kept = [r.replace(",", f",{folder}/", 1) for r in rows if r.startswith((ACTOR, STRANGER))]
    (lab.folder / "actors.csv").write_text("\n".join([header, *kept]))
    lab.run("import", "actors.csv")
    for actor in (ACTOR, STRANGER):
        lab.run("train", actor, "--accept-suggestions")


def time_jobs(video: Path, sizes: list[float]) -> Time:
    """Time a video from upload to stored results, and add its bytes per tick to `sizes`."""
    subject = subject_coded(ACTOR)
    recording, _ = add_recording(subject, video, video.name, None)
    taken = timed(partial(finish_jobs, subject))
    if recording.faces != TICKS or (analysis := analysis_of(recording)) is None:
        raise RuntimeError(f"FEMap Lab analysed {recording.faces} faces of {TICKS}.")
    faces = sum(file.stat().st_size for file in recording.faces_folder.iterdir())
    sizes.append((faces + len(recording.measures or b"") + len(analysis.packed)) / TICKS)
    remove_recording(recording)
    return taken


def time_mediapipe(video: Path, step: int, seconds: int = 60) -> Time:
    """Return the time of mediapipe's work on every `step`th frame, without its starting up."""
    result = run_peer("benchmarks.peer_video", video, step)
    if result["faces"] != seconds * FRAME_RATE // step:
        raise RuntimeError(f"mediapipe found only {result['faces']} faces.")
    return Time(result["wall"], result["processor"])


def time_command(lab: Installation, actor: str, video: Path) -> Time:
    """Time `femap analyze` on a copy with other bytes, since a stored file is not read twice."""
    copy = video.with_stem(f"copy-{time.monotonic_ns()}")
    copy.write_bytes(video.read_bytes() + (32).to_bytes(4) + b"free" + os.urandom(24))
    taken = timed(partial(lab.run, "analyze", actor, copy, "--csv", "frames.csv"))
    is_doubted = ",doubted," in (lab.folder / "frames.csv").read_text()
    if is_doubted != (actor == STRANGER):
        raise RuntimeError(f"The video was {'' if is_doubted else 'not '}doubted as {actor}.")
    copy.unlink()
    return taken


def measure_every_frame(video: Path) -> None:
    command = [FEMAP, "measure", str(video), "--rate", "native", "--csv", "-"]
    table = subprocess.run(command, capture_output=True, check=True).stdout
    if (found := table.count(b",ok,")) != NATIVE_SECONDS * FRAME_RATE:
        raise RuntimeError(f"FEMap Lab read only {found} faces.")


def time_ffmpeg(video: Path) -> Time:
    command = ["ffmpeg", "-nostdin", "-v", "error", "-i", video, "-f", "null", "-"]
    return timed(partial(subprocess.run, command, check=True))


def compare(
    report: Report, name: str, ours: Callable[[], Time], peer: Callable[[], Time], limits: Limits
) -> None:
    own, other = map(min, zip(*[(ours(), peer()) for _ in range(RUNS)], strict=True))
    times = f"{own.wall:.1f} s, against {other.wall:.1f}"
    report.add(Figure(f"{name} ({times})", own.wall / other.wall, "×", **limits._asdict()))
    report.add(Figure("  in processor time", own.processor / other.processor, "×"))


def scaling(report: Report, video: Path) -> None:
    """Report the speed-up from more cores, and the share of work that helpers take over.

    The calling process joins the parts by itself, and its share bounds any speed-up.
    """
    cores = os.sched_getaffinity(0)
    measure = [sys.executable, "-c", f"import femap; femap.measure({str(video)!r})"]
    one, every = (
        timed(
            partial(subprocess.run, ["taskset", "-c", ",".join(map(str, c)), *measure], check=True)
        )
        for c in ([min(cores)], cores)
    )
    report.add(Figure(f"three minutes: {len(cores)} cores against one", one.wall / every.wall, "×"))
    own = []
    for processes in "12":
        with patch.dict(os.environ, FEMAP_PROCESSES=processes):
            start = time.process_time()
            femap.measure(video)
            own.append(time.process_time() - start)
    report.add(
        Figure("  the work that helper processes take over", 100 - 100 * own[1] / own[0], "%")
    )


def short_clips(report: Report, manifest: Path) -> None:
    """Report the speed-up from a second process when importing short clips.

    Short clips have no parts, so only sharing their jobs puts further cores to use.
    """
    seconds = []
    for processes in "12":
        with patch.dict(os.environ, FEMAP_PROCESSES=processes), installed() as lab:
            seconds.append(timed(partial(lab.run, "import", manifest)).wall)
    name = f"importing short clips: two processes against one ({seconds[0]:.0f} s)"
    report.add(Figure(name, seconds[0] / seconds[1], "×"))


def main() -> int:
    report = Report(f"720p H.264 at {FRAME_RATE} frames a second, wall time, best of {RUNS}")
    if not shutil.which("ffmpeg"):
        sys.exit("This benchmark needs the program ffmpeg.")
    spoken, sizes = data_folder() / "spoken", list[float]()
    cv2.setNumThreads(1)  # as in a worker
    with installed() as lab:
        train_actors(lab, spoken)
        laps = {k: film(spoken / CLIP, lab.folder / f"b{n}.mp4", n) for k, n in B_FRAMES.items()}
        lap = laps["with B-frames"]
        with installation(lab.data):
            for kind, video in ((kind, minutes_of(each, 1)) for kind, each in laps.items()):
                ours, peer = partial(time_jobs, video, sizes), partial(time_mediapipe, video, 3)
                compare(report, f"a minute {kind} ÷ mediapipe", ours, peer, OF_MEDIAPIPE)
        report.add(
            Figure("stored for each tick", max(sizes) / 1000, "kB", at_most=5, fails_above=6)
        )

        video = loop_video(lap, lab.folder / "native.mp4", NATIVE_SECONDS // LAP_SECONDS)
        ours = partial(timed, partial(measure_every_frame, video))
        peer = partial(timed, partial(time_mediapipe, video, 1, NATIVE_SECONDS))
        compare(report, "every frame, whole commands ÷ mediapipe", ours, peer, OF_MEDIAPIPE)

        video = minutes_of(lap, 3)
        for name, actor, limits in (
            ("the command", ACTOR, OF_FFMPEG),
            ("when doubted", STRANGER, OF_FFMPEG_DOUBTED),
        ):
            ours, peer = partial(time_command, lab, actor, video), partial(time_ffmpeg, video)
            compare(report, f"three minutes, {name} ÷ FFmpeg", ours, peer, limits)
        scaling(report, video)
    short_clips(report, spoken / "manifest.csv")
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
