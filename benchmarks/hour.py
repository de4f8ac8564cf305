"""An hour of 1080p: time against length, a worker's memory, and the analysis page.

Run with `python -m benchmarks.hour`, on Linux with Chromium. It takes about ten minutes.
"""

import statistics
import sys
import time

from playwright.sync_api import Page

from benchmarks.figures import Figure, Report
from benchmarks.rig import (
    browser,
    installed,
    looped_video,
    peak_megabytes,
    timed,
    train_p01,
)
from tests.support.installation import Installation, descendants
from tests.support.visitor import Visitor

FULL_HD = (1920, 1080)
USABLE = """() => document.querySelector('.now')?.textContent
    && document.querySelector('fe-map[data-ready]')
    && document.querySelector('video').readyState >= 2"""
SEEK = """async (tick) => {
    const video = document.querySelector('video');
    const button = Object.assign(document.createElement('button'), { className: 'stretch' });
    Object.assign(button.dataset, { start: tick, end: tick + 1, seek: tick });
    document.body.append(button);
    const started = performance.now();
    button.click();
    await new Promise((resolve) => video.addEventListener('seeked', resolve, { once: true }));
    await new Promise(requestAnimationFrame);
    return performance.now() - started;
}"""


def analysing_seconds(installation: Installation, subject_id: str, seconds: int) -> float:
    """From the file's being stored to its analysis's being stored."""
    video = looped_video(installation.folder / f"{seconds}.mp4", seconds, FULL_HD)
    return timed(installation, lambda: Visitor(installation).upload(subject_id, video))


def opening_seconds(page: Page, url: str) -> float:
    page.goto("about:blank")
    started = time.perf_counter()
    page.goto(url, wait_until="commit")
    page.wait_for_function(USABLE)
    return time.perf_counter() - started


def main() -> int:
    report = Report("An hour of 1080p at 10 frames a second")
    with installed() as installation:
        subject_id = train_p01(installation)
        server = installation.serve()
        _, tenth, hour = (analysing_seconds(installation, subject_id, s) for s in (15, 360, 3600))
        report.add(Figure("reading and analysing it", hour, "s"))
        report.add(Figure("against a tenth of its length", hour / tenth, "×", at_most=12))

        recording_id = installation.sql("SELECT id FROM recording ORDER BY ticks DESC")[0].id
        path = f"/recordings/{recording_id}"
        # Encoding an hour's preview would double the wait, so it is looped like the video.
        preview = installation.data / "subjects" / subject_id / recording_id / "preview.mp4"
        looped_video(installation.folder / "preview.mp4", 3600, (640, 360)).rename(preview)
        peak = max(map(peak_megabytes, descendants(server)))
        report.add(Figure("peak memory of a worker", peak, "MB", at_most=1500))

        with browser(installation) as page:
            opening = statistics.median(
                opening_seconds(page, installation.url + path) for _ in range(5)
            )
            report.add(Figure("until its analysis page is usable", opening, "s", at_most=2))
            seeks = [page.evaluate(SEEK, tick * 7919 % 36_000) for tick in range(1, 21)]
            report.add(Figure("a seek, median of 20", statistics.median(seeks), "ms"))
            report.add(Figure("a seek, slowest", max(seeks), "ms"))
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
