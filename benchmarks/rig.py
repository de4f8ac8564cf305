"""What the benchmarks of the whole app share: a trained subject, long videos and a browser."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from engine.video.encoder import write_mp4
from engine.video.ticks import RATE
from femap.drawing import EXPRESSIONS, draw_frames, write_calibration
from tests.support.installation import Installation
from tests.support.loops import loop_video
from tests.support.steps import log_in
from tests.support.visitor import wait_until_idle
from webapp.database import now

ALL_EXPRESSIONS = [turn for name in EXPRESSIONS for turn in ((name, 1.5), ("neutral", 1.0))][2:]
"""A script of the six expressions, each followed by neutral, which lasts fifteen seconds."""


@contextmanager
def installed() -> Iterator[Installation]:
    with tempfile.TemporaryDirectory() as folder:
        installation = Installation(Path(folder))
        try:
            yield installation
        finally:
            installation.stop()


def train_p01(installation: Installation, repetitions: int = 5) -> str:
    """Add the account ada, train her drawn subject p01, and return the subject's id."""
    videos = write_calibration(installation.folder, repetitions=repetitions)
    rows = [
        "subject,file,expression,pattern",
        *(f"p01,{p},{e},{pattern}" for p, e, pattern in videos),
    ]
    (installation.folder / "p01.csv").write_text("\n".join(rows))
    installation.run("import", "p01.csv")
    installation.run("train", "p01", "--accept-suggestions")
    installation.add_account("ada")
    return installation.sql("SELECT id FROM subject")[0].id


def looped_video(path: Path, seconds: float, size: tuple[int, int], seed: int = 0) -> Path:
    """Write `ALL_EXPRESSIONS` in a loop at 10 frames a second, encoding it only once."""
    once = path.with_name(f"once-{size[0]}-{seed}.mp4")
    if not once.exists():
        write_mp4(
            once, enumerate(draw_frames(ALL_EXPRESSIONS, size=size, seed=seed)), size, RATE, 23
        )
    return loop_video(once, path, round(seconds / sum(turn for _, turn in ALL_EXPRESSIONS)))


def timed(installation: Installation, start: Callable[[], object]) -> float:
    """Return the seconds from the first job that `start` adds until the last one finishes."""
    finish_work(installation)
    before = str(now())
    start()
    finish_work(installation)
    span = "SELECT min(created_at), max(finished_at) FROM job WHERE created_at > :before"
    first, last = (datetime.fromisoformat(str(t)) for t in installation.sql(span, before=before)[0])
    return (last - first).total_seconds()


def peak_megabytes(pid: int) -> float:
    """Return the most memory that a running process has held (Linux)."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 10**6


def finish_work(installation: Installation) -> None:
    wait_until_idle(installation, seconds=3600)
    for job in installation.sql("SELECT message FROM job WHERE state = 'failed'"):
        raise RuntimeError(job.message)


@contextmanager
def browser(installation: Installation, flags: Sequence[str] = ()) -> Iterator[Page]:
    """Yield a Chromium page that is logged in as ada."""
    chromium = os.environ.get("FEMAP_TEST_CHROMIUM") or shutil.which("chromium")
    with sync_playwright() as playwright:
        arguments = ["--disable-background-networking", "--disable-component-update", *flags]
        page = playwright.chromium.launch(executable_path=chromium, args=arguments).new_page(
            viewport={"width": 1280, "height": 900}, permissions=["camera"]
        )
        log_in(page, installation, "ada")
        page.wait_for_load_state()
        yield page
