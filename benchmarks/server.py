"""A lab server on loopback (gunicorn, PostgreSQL, Redis): many users at once, and more workers.

Run with `python -m benchmarks.server`, on Linux with Redis and PostgreSQL installed.
"""

import random
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from benchmarks.figures import Figure, Report
from benchmarks.rig import finish_work, installed, looped_video, timed
from femap.drawing import PEOPLE, write_calibration, write_video
from tests.support.installation import Installation, LabServer
from tests.support.services import PostgreSQL, Redis
from tests.support.visitor import Visitor

SUBJECTS, USERS, SECONDS = 40, 20, 60
THINKING_SECONDS = (1, 3)
PICTURES = 6  # how many of a page's pictures are fetched after it
BATCH = 8
SMALL = (320, 240)


@dataclass(frozen=True)
class Request:
    seconds: float
    is_page: bool
    failed: bool


def store_subjects(installation: Installation) -> None:
    """Queue the subjects, each with seven calibration recordings, a model and one analysis."""
    rows = ["subject,file,expression,pattern,purpose"]
    for person in range(len(PEOPLE)):
        folder = installation.folder / str(person)
        videos = write_calibration(folder, person, repetitions=1)
        write_video(folder / "film.mp4", [("neutral", 1), ("happiness", 1)], person)
        for code in (f"p{number}" for number in range(person, SUBJECTS, len(PEOPLE))):
            rows += [f"{code},{path},{name},{pattern}," for path, name, pattern in videos]
            rows.append(f"{code},{folder / 'film.mp4'},,,analysis")
    (installation.folder / "all.csv").write_text("\n".join(rows))
    installation.run("import", "all.csv", "--queue")
    installation.run("train", "--study", "My study", "--accept-suggestions", "--queue")


def browse(visitor: Visitor, pages: list[str], seed: int) -> list[Request]:
    """Open a page, fetch some of its pictures, perhaps label, think, and go on."""
    chance, requests = random.Random(seed), []

    def send(method: str, path: str, data: bytes | None = None, *, is_page: bool = True) -> str:
        started = time.perf_counter()
        answer = visitor.request(method, path, data, page=True)
        requests.append(Request(time.perf_counter() - started, is_page, answer.status != 200))
        return answer.text

    end = time.monotonic() + SECONDS
    while time.monotonic() < end:
        time.sleep(chance.uniform(*THINKING_SECONDS))
        page = send("GET", chance.choice(pages))
        for picture in re.findall(
            r'src="(/(?:recordings|categories|models)/[^"]+\.(?:jpg|png))', page
        )[:PICTURES]:
            send("GET", picture, is_page=False)
        if ratings := re.findall(r'action="(/categories/\w+/rating)"', page):
            send("POST", chance.choice(ratings), b"label=neutral")
    return requests


def pages_of(installation: Installation) -> list[str]:
    """Return the pages to visit: half are the study's own, and half its subjects'."""
    subjects = installation.sql("SELECT id, study_id FROM subject")
    tabs = ("", "/categories", "/blind", "/femap", "/analyses")
    study = f"/studies/{subjects[0].study_id}"
    shared = [study, study, f"{study}/queue", f"{study}/gallery", "/jobs"]
    return [f"/subjects/{row.id}{tab}" for row in subjects for tab in tabs] + shared * SUBJECTS


def batch_seconds(installation: Installation, subject_id: str, first_seed: int) -> float:
    videos = [
        looped_video(installation.folder / f"{seed}.mp4", 60, SMALL, seed)
        for seed in range(first_seed, first_seed + BATCH)
    ]
    ada = Visitor(installation)
    return timed(installation, lambda: [ada.upload(subject_id, video) for video in videos])


def main() -> int:
    report = Report("A lab server")
    with installed() as scratch, PostgreSQL() as database, Redis() as broker:
        server = LabServer(scratch.folder, database.new_database())
        server.environment["FEMAP_BROKER_URL"] = broker.url
        try:
            measure(server, report)
        finally:
            server.stop()
    return report.exit_code


def measure(server: LabServer, report: Report) -> None:
    server.add_account("ada")
    server.serve_pages()
    server.work("--single")
    second = server.work("--single")
    store_subjects(server)
    finish_work(server)

    subject_id = server.sql("SELECT id FROM subject WHERE code = 'p0'")[0].id
    two = batch_seconds(server, subject_id, 0)
    second.kill()
    one = batch_seconds(server, subject_id, BATCH)
    report.add(Figure(f"{BATCH} minutes of video, one single-threaded worker", one, "s"))
    report.add(Figure("two such workers, as fast as one", one / two, "×", at_least=1.7))

    server.work("--single")
    visitors, pages = [Visitor(server) for _ in range(USERS)], pages_of(server)
    for seed in range(4):
        visitors[0].upload(subject_id, looped_video(server.folder / "long.mp4", 1800, SMALL, seed))
    with ThreadPoolExecutor(USERS) as pool:
        each = pool.map(browse, visitors, [pages] * USERS, range(USERS))
        requests = [request for own in each for request in own]
    busy = server.sql("SELECT count(*) FROM job WHERE state = 'running'")[0][0]
    report.add(Figure("workers still busy at the end", busy, "", at_least=2))
    errors = sum(request.failed for request in requests)
    report.add(
        Figure(f"{USERS} users, errors in {len(requests):,} requests", errors, "", at_most=0)
    )
    for name, chosen, target, bound in (
        ("requests", requests, 500, None),
        ("pages alone", [r for r in requests if r.is_page], 350, 900),
    ):
        slow = 1000 * np.quantile([request.seconds for request in chosen], 0.95)
        report.add(
            Figure(f"95th percentile of {name}", slow, "ms", at_most=target, fails_above=bound)
        )


if __name__ == "__main__":
    sys.exit(main())
