"""What FEMap Lab costs when it reads no video: starting, serving pages and exporting."""

import math
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import psutil

from benchmarks.figures import Figure, Report
from benchmarks.in_process import installation as in_process
from benchmarks.results import (
    CONDITIONS,
    TRIAL_FIGURES,
    add_markers,
    analyse_one_lap,
    copied_study,
    copy,
)
from benchmarks.rig import finish_work, installed, peak_megabytes
from tests.support.browsing import browse
from tests.support.installation import FEMAP, Installation
from tests.support.visitor import Visitor
from webapp.database import db
from webapp.exports.contents import export_of
from webapp.exports.packing import zipped
from webapp.studies.models import Study
from webapp.subjects.service import add_subject, subject_coded

FEW, MORE, ROUNDS, MANY = 3, 23, 3, 2000
PEER = "import flask, sqlalchemy.orm"
COMMANDS = {
    "import femap": ([sys.executable, "-c", "import femap"], 0.5, 0.25),
    "femap --help": ([FEMAP, "--help"], 0.6, 0.5),
    "femap jobs": ([FEMAP, "jobs"], 0.6, 1.1),
    "femap show": ([FEMAP, "show", "p01"], 0.6, 3),
}
"""Each command with its target in seconds, and its bound as a multiple of `PEER` (about 0.5 s)."""


def main() -> int:
    report = Report("Footprint")
    with installed() as lab:
        analyse_one_lap(lab)
        with in_process(lab.data):
            few, more = copied_study("few", FEW, laps=1), copied_study("more", MORE, laps=1)
        for name in ("few", "more"):
            add_markers(lab, name, [CONDITIONS[n % 3] for n in range(5)], 2.5)
        for figure in chain(times(lab, few, more), memory(lab, few), many_subjects(lab)):
            report.add(figure)
    return report.exit_code


def times(lab: Installation, few: str, more: str) -> Iterator[Figure]:
    """Yield processor times. Only their ratios have bounds, since those hold on any machine."""
    commands = [[sys.executable, "-c", PEER], *(command for command, *_ in COMMANDS.values())]
    rounds = [[command_seconds(lab, command) for command in commands] for _ in range(ROUNDS)]
    peer, *ours = map(min, zip(*rounds, strict=True))
    yield Figure(f"the peer: {PEER}", peer, "s")
    for (name, (_, target, bound)), seconds in zip(COMMANDS.items(), ours, strict=True):
        yield Figure(name, seconds, "s", at_most=target, fails_above=math.inf)
        yield Figure("  against the peer", seconds / peer, "×", fails_above=bound)
    with in_process(lab.data):
        export_seconds(few)  # imports, fonts and caches
        seconds = (export_seconds(more) - export_seconds(few)) / (MORE - FEW)
    yield Figure(
        "an export, for each subject with 15 s of video",
        seconds,
        "s",
        at_most=0.1,
        fails_above=math.inf,
    )
    yield Figure("  against the peer", seconds / peer, "×", fails_above=0.55)


def memory(lab: Installation, study_id: str) -> Iterator[Figure]:
    """Yield the memory of the `femap serve` process that answers requests, without its workers."""
    server = psutil.Process(lab.serve().pid)
    ada, results = Visitor(lab), f"/studies/{study_id}/results"
    ada.get(results)
    finish_work(lab)
    kinds = browse(lambda address: ada.get(address).text, "/", results)
    held = server.memory_info().rss / 1e6
    name = f"a server after {len(kinds)} kinds of page, picture and table"
    yield Figure(name, held, "MB", at_most=180, fails_above=225)
    shared = server.memory_info().shared / 1e6
    yield Figure("  of which libraries' files, which processes share", shared, "MB")
    Path(f"/proc/{server.pid}/clear_refs").write_text("5")  # resets its peak of memory
    for path in (*TRIAL_FIGURES, ".png"):
        assert ada.get(results + path).status == 200
    added = peak_megabytes(server.pid) - held
    yield Figure("what the Results figures add, Matplotlib included", added, "MB", at_most=175)


def many_subjects(lab: Installation) -> Iterator[Figure]:
    """Yield the time to list a large study's subjects, as a server's first page."""
    with in_process(lab.data):
        study_id = copy(subject_coded("p01").study, name="many")
        for number in range(MANY):
            add_subject(db.session.get_one(Study, study_id), f"many{number}")
        db.session.commit()
    while lab.sql("SELECT id FROM subject WHERE status_stamp IS NULL"):  # a worker stores them
        time.sleep(1)
    lab.stop()
    lab.serve()
    ada, start = Visitor(lab), time.perf_counter()
    assert f"many{MANY - 1}" in ada.get(f"/studies/{study_id}").text
    yield Figure(f"a cold page of {MANY:,} subjects", time.perf_counter() - start, "s", at_most=2)


def command_seconds(lab: Installation, command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, env=lab.environment, cwd=lab.folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def export_seconds(study_id: str) -> float:
    start = time.process_time()
    with export_of(study_id, with_faces=False) as export:
        for _ in zipped(export.files):
            pass
    return time.process_time() - start


if __name__ == "__main__":
    sys.exit(main())
