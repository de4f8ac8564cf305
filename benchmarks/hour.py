"""An hour of 1080p: time against length, a worker's memory, the analysis page, and discovery.

Run with `python -m benchmarks.hour`, on Linux with Chromium. It takes about ten minutes.
Give a number of minutes, such as 3, to try it on less.
"""

import statistics
import sys
import time

from playwright.sync_api import Page

from benchmarks.figures import Figure, Report
from benchmarks.rig import (
    browser,
    finish_work,
    installed,
    looped_video,
    peak_megabytes,
    timed,
    train_p01,
)
from engine.video.ticks import RATE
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
    """Time a video's analysis, from the storing of the file to the storing of the result."""
    video = looped_video(installation.folder / f"{seconds}.mp4", seconds, FULL_HD)
    return timed(installation, lambda: Visitor(installation).upload(subject_id, video))


def opening_seconds(page: Page, url: str) -> float:
    page.goto("about:blank")
    started = time.perf_counter()
    page.goto(url, wait_until="commit")
    page.wait_for_function(USABLE)
    return time.perf_counter() - started


def discovering(installation: Installation, subject_id: str, recording_id: str) -> list[Figure]:
    """Find categories in a recording that has been read, and in nothing else."""
    ada = Visitor(installation)
    others = "SELECT id FROM recording WHERE id != :id"
    for other in installation.sql(others, id=recording_id):
        ada.do(f"/recordings/{other.id}/remove")
    finish_work(installation)
    installation.stop()  # so that the peak below is not that of reading
    server, ada = installation.serve(), Visitor(installation)
    seconds = timed(installation, lambda: ada.do(f"/subjects/{subject_id}/discover"))
    peak = max(map(peak_megabytes, descendants(server)))
    started = time.perf_counter()
    assert "Example 1 of C1" in ada.get(f"/subjects/{subject_id}/categories").text
    return [
        Figure("from its faces to its categories, with nothing named", seconds, "s", at_most=60),
        Figure("peak memory of a worker while finding them", peak, "MB", at_most=1500),
        Figure("serving the labelling page", time.perf_counter() - started, "s"),
    ]


def main(minutes: int = 60) -> int:
    report, length = Report(f"{minutes} minutes of 1080p at 10 frames a second"), 60 * minutes
    with installed() as installation:
        subject_id = train_p01(installation)
        server = installation.serve()
        lengths = 15, length // 10, length
        _, tenth, hour = (analysing_seconds(installation, subject_id, s) for s in lengths)
        report.add(Figure("reading and analysing it", hour, "s"))
        report.add(Figure("against a tenth of its length", hour / tenth, "×", at_most=12))

        recording_id = installation.sql("SELECT id FROM recording ORDER BY ticks DESC")[0].id
        path = f"/recordings/{recording_id}"
        # Encoding an hour's preview would double the wait, so it is looped like the video.
        preview = installation.data / "subjects" / subject_id / recording_id / "preview.mp4"
        looped_video(installation.folder / "preview.mp4", length, (640, 360)).rename(preview)
        peak = max(map(peak_megabytes, descendants(server)))
        report.add(Figure("peak memory of a worker", peak, "MB", at_most=1500))

        with browser(installation) as page:
            opening = statistics.median(
                opening_seconds(page, installation.url + path) for _ in range(5)
            )
            report.add(Figure("until its analysis page is usable", opening, "s", at_most=2))
            seeks = [page.evaluate(SEEK, tick * 7919 % (RATE * length)) for tick in range(1, 21)]
            report.add(Figure("a seek, median of 20", statistics.median(seeks), "ms"))
            report.add(Figure("a seek, slowest", max(seeks), "ms"))
        for figure in discovering(installation, subject_id, recording_id):
            report.add(figure)
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:2])))
