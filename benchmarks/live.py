"""`femap.Stream`, and the live view in Chromium with a video file as its camera.

Run with `python -m benchmarks.live`.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import femap
from benchmarks.figures import Figure, Report
from benchmarks.rig import ALL_EXPRESSIONS, browser, installed, train_p01
from femap.drawing import draw_frames, write_calibration
from tests.support.camera import fake_camera

SECONDS = 20
# From the moment that the page takes a frame until it has shown the answer.
STOPWATCH = """
window.laps = [];
let taken;
const drawImage = CanvasRenderingContext2D.prototype.drawImage;
CanvasRenderingContext2D.prototype.drawImage = function (source, ...place) {
  if (source instanceof HTMLVideoElement) taken = performance.now();
  return drawImage.call(this, source, ...place);
};
addEventListener("DOMContentLoaded", () => {
  const note = () => laps.push(performance.now() - taken);
  new MutationObserver(note).observe(document.querySelector(".reading h2"), { childList: true });
});
"""


def time_stream(report: Report) -> None:
    """Time `Stream.push` at ten frames a second, the costliest rate as every frame is a tick."""
    with tempfile.TemporaryDirectory() as folder:
        videos = write_calibration(Path(folder), repetitions=3)
        model = femap.calibrate({expression: path for path, expression, _ in videos})
    images = list(draw_frames(ALL_EXPRESSIONS, size=(640, 480))) * 2
    for name, stream in {"without": femap.Stream(), "with": femap.Stream(model)}.items():
        laps, faces = [], 0
        for tick, image in enumerate(images):
            began = time.perf_counter()
            faces += stream.push(image, tick / 10)["status"] == "ok"
            laps.append(1000 * (time.perf_counter() - began))
        title, note = f"Stream.push at 640×480, {name} a model", f"{faces} of {len(laps)} rows ok"
        report.add(Figure(f"{title}, median", np.median(laps), "ms", at_most=15, note=note))
        report.add(Figure(f"{title}, 99th percentile", np.quantile(laps, 0.99), "ms"))


def main() -> int:
    report = Report("A stream, and the live view with browser and server on the same machine")
    time_stream(report)
    with installed() as installation:
        subject_id = train_p01(installation)
        installation.serve()
        camera = fake_camera(installation.folder / "camera.y4m", ALL_EXPRESSIONS, (1280, 720))
        with browser(installation, camera) as page:
            page.add_init_script(STOPWATCH)
            page.goto(f"{installation.url}/subjects/{subject_id}/live")
            page.locator(".reading h2", has_text="neutral").wait_for()
            page.evaluate("laps.length = 0")
            page.wait_for_timeout(1000 * SECONDS)
            laps = page.evaluate("laps")
    report.add(Figure("frames answered each second", len(laps) / SECONDS, "", at_least=9.9))
    report.add(Figure("from frame to answer, median", np.median(laps), "ms"))
    report.add(
        Figure("from frame to answer, 99th percentile", np.quantile(laps, 0.99), "ms", at_most=150)
    )
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
