"""Batches that are shared among helper processes."""

import os
import signal

import psutil
import pytest

from engine.video.encoder import write_mp4
from femap.drawing import write_video
from tests.engine.face.scenes import scene
from tests.server.test_kills import has_ended
from tests.support.installation import Installation, descendants, kill, wait_for
from tests.support.loops import loop_video
from tests.webapp.lab import open_lab
from webapp.database import db
from webapp.jobs.service import active_jobs
from webapp.recordings.service import recordings_of
from webapp.subjects.service import add_subject
from webapp.workers.runner import run_job


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    """Three that take a while, though short enough to be handed out whole."""
    folder = tmp_path_factory.mktemp("films")
    write_video(folder / "once.mp4", [("neutral", 1), ("happiness", 1)], seed=4)
    return [loop_video(folder / "once.mp4", folder / f"{n}.mp4", laps=n) for n in (78, 79, 80)]


@pytest.fixture(autouse=True)
def heeding_ctrl_c():
    """A shell's background job ignores it, and so would the commands that it starts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def readers(process, folder):
    """The helpers that have a file of that folder open."""
    found = []
    for pid in descendants(process):
        try:
            helper = psutil.Process(pid)
            files = [file.path for file in helper.open_files()]
            if "popen_loky" in " ".join(helper.cmdline()) and any(
                path.startswith(str(folder)) and path.endswith((".mp4", "original"))
                for path in files
            ):
                found.append(pid)
        except psutil.Error:
            continue
    return found


def running(installation):
    return installation.sql("SELECT count(*) FROM job WHERE state = 'running'")[0][0]


def end(process, send):
    """Every process that it started must go too."""
    started = [psutil.Process(pid) for pid in descendants(process)]
    try:
        send()
        process.wait(60)
        wait_for(lambda: all(map(has_ended, started)), seconds=60)
    finally:
        kill(*(each.pid for each in started if not has_ended(each)))


@pytest.mark.parametrize("command", [["measure", "--landmarks"], ["analyze", "p01.femap"]])
def test_a_batch_of_files_gives_the_same_table_and_messages(
    command, trained, visit_video, faceless_video, calibration_videos
):
    if "p01.femap" in command:
        trained.run("save", "p01", "p01.femap")
    (trained.folder / "bad.mp4").write_text("no video")
    files = [visit_video, "bad.mp4", faceless_video, "missing.mp4", calibration_videos[1][0]]
    outcomes = []
    for count in "13":
        trained.environment["FEMAP_PROCESSES"] = count
        result = trained.run(*command, *files, "--csv", "-", ok=False)
        outcomes.append((result.stdout, result.stderr, result.returncode))
    table, messages, _ = outcomes[0]
    assert table.count("visit.mp4") >= 60
    assert messages.count("Error: ") == 2
    assert outcomes[1] == outcomes[0]


def test_a_batch_of_files_outlives_a_helper_and_ends_at_ctrl_c(installation, films):
    installation.environment["FEMAP_PROCESSES"] = "3"
    command = installation.start(installation.command, "measure", *films, "--csv", "out.csv")
    wait_for(lambda: len(readers(command, films[0].parent)) > 1)
    kill(readers(command, films[0].parent)[0])
    opened = psutil.Process(command.pid).open_files
    wait_for(lambda: str(films[0]) in [file.path for file in opened()])
    end(command, lambda: os.killpg(command.pid, signal.SIGINT))
    assert installation.log.read_text().split()[-1] == "Aborted!"
    assert "Traceback" not in installation.log.read_text()


def test_a_study_has_the_same_tables_and_failures(tmp_path, calibration_videos, visit_video):
    rows = ["subject,file,expression,pattern,purpose"]
    for code in ("p01", "p02", "p03"):
        rows.append(f"{code},{visit_video},,,analysis")
        rows += [f"{code},{path},{name},{how}," for path, name, how in calibration_videos[:3]]
    (tmp_path / "all.csv").write_text("\n".join(rows))
    outcomes = []
    for count in "13":
        (folder := tmp_path / count).mkdir()
        lab = Installation(folder, FEMAP_PROCESSES=count)
        lab.run("import", tmp_path / "all.csv", "--queue")
        [(subject, recording)] = lab.sql(
            "SELECT subject_id, recording.id FROM recording JOIN subject ON subject.id = subject_id"
            " WHERE code = 'p03' AND for_analysis"
        )
        next(lab.data.rglob(f"{subject}/{recording}/original")).write_text("damaged")
        result = lab.run("train", "--study", "My study", "--accept-suggestions", ok=False)
        lab.run("export", "My study", "out")
        errors = [line for line in result.stderr.splitlines() if line.startswith("Error")]
        tables = [(folder / "out" / f"{name}.csv").read_text() for name in ("frames", "measures")]
        outcomes.append((result.stdout, errors, tables))
    assert outcomes[0][0].count("model 1 knows") == 2
    assert ["p03, visit.mp4" in error for error in outcomes[0][1]] == [True]
    assert outcomes[1] == outcomes[0]


def test_helpers_run_jobs_and_leave_none_stuck(trained, films):
    trained.environment["FEMAP_PROCESSES"] = "3"
    states = "SELECT state, attempts FROM job WHERE kind = 'read' AND state != 'done' ORDER BY 1"
    command = trained.start(trained.command, "analyze", "p01", *films, "--csv", "out.csv")
    wait_for(lambda: running(trained) == 3)
    end(command, lambda: os.killpg(command.pid, signal.SIGINT))
    assert trained.sql(states) == [("cancelled", 1), ("queued", 0), ("queued", 0)]

    worker = trained.work("--only", "video")
    wait_for(lambda: running(trained) == 2)
    end(worker, lambda: os.killpg(worker.pid, signal.SIGTERM))  # as a service manager does
    assert trained.sql(states) == [("cancelled", 1), ("queued", 0), ("queued", 0)]
    assert "Traceback" not in trained.log.read_text()
    assert "leaked" not in trained.log.read_text()

    worker = trained.work("--only", "video")
    wait_for(lambda: running(trained) == 2)
    kill(*wait_for(lambda: readers(worker, trained.data)))
    wait_for(lambda: {("queued", 1), ("running", 2)} & set(map(tuple, trained.sql(states))))
    end(worker, worker.kill)


@pytest.mark.parametrize("first_is_for", ["calibration", "analysis"])
def test_a_reading_waits_only_until_the_subjects_face_is_known(trained, first_is_for):
    with open_lab(trained) as lab:
        ada, subject = lab.client("ada"), add_subject(lab.subject().study, "p02")
        db.session.commit()
        # The bystander is the more prominent.
        scenes = [[(0, 160, 1)], [(0, 160, 0.9), (1, 460, 1.2)], [(0, 170, 0.9), (1, 460, 1.2)]]
        for number, purpose in enumerate([first_is_for, "analysis", "analysis"]):
            pictures = enumerate([scene(*scenes[number])] * 10)
            write_mp4(path := trained.folder / f"{number}.mp4", pictures, (640, 300), 10, 20)
            ada.upload(subject, path.name, path.read_bytes(), purpose=purpose)
        alone, second, third = (job.id for job in active_jobs(subject.id))
        ran = [run_job(job_id) for job_id in (third, second, alone, third, second)]
        assert ran == [False, False, True, True, True]
        assert [len(r.people) for r in recordings_of(subject)] == [1, 2, 2]
        assert all(r.measurements().centres[:, 0].mean() < 320 for r in recordings_of(subject))


@pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SADeprecationWarning")  # from Kombu
def test_a_take_waits_for_no_other_reading(trained, calibration_videos):
    with open_lab(trained) as lab:
        lab.app.config["SEND_JOBS"] = True
        ada, subject = lab.client("ada"), add_subject(lab.subject().study, "p02")
        db.session.commit()
        for (path, _, _), take in zip(calibration_videos, ("", "1"), strict=False):
            ada.upload(subject, path.name, path.read_bytes(), take=take)
        readings = active_jobs(subject.id)
        trained.work("--only", "short")
        states = "SELECT state FROM job WHERE subject_id = :id ORDER BY created_at"
        assert len(readings) == 2
        wait_for(lambda: trained.sql(states, id=subject.id) == [("queued",), ("done",)], 90)
