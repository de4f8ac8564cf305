import re
import shutil
from contextlib import nullcontext

import cv2
import pandas as pd
import psutil
import pytest

from engine.types import ignore_progress
from engine.versions import VERSIONS
from femap.batch_measuring import Batch
from femap.drawing import draw_face, write_video
from femap.measuring import MeasureOptions
from tests.support.installation import FEMAP, kill, wait_for

pytestmark = pytest.mark.usefixtures("face_weights")


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    for name, expression in {"p01": "neutral", "p02": "happiness"}.items():
        (folder / name).mkdir()
        write_video(folder / name / "talk.mp4", [(expression, 1)])
    return folder


@pytest.fixture
def archive(clips, installation):
    shutil.copytree(clips, installation.folder / "archive")
    return ["archive/p01/talk.mp4", "archive/p02/talk.mp4"]


@pytest.mark.parametrize("processes", "12")
def test_each_file_gets_its_rows_of_the_joint_table_once(installation, archive, processes):
    installation.environment["FEMAP_PROCESSES"] = processes
    out = installation.folder / "tables"
    (installation.folder / "archive/p01/talk.json").write_text("{}")
    files = ["archive/p01/talk.json", *archive, "gone.mp4", installation.folder / archive[0]]
    said = installation.run("measure", *files, "--out", out, ok=False).stderr
    assert said.endswith("2 measured, 0 skipped as done, 2 failed.\n")
    assert re.findall("Error: (.*?):", said) == ["archive/p01/talk.json", "gone.mp4"]
    header, *rows = installation.run("measure", *archive, "--csv", "-").stdout.splitlines()
    assert (out / "p01/talk.csv").read_text().splitlines() == [header, *rows[:10]]
    assert (out / "p02/talk.csv").read_text().splitlines() == [header, *rows[10:]]
    said = installation.run("measure", *archive, "--out", out).stderr
    assert said == f"{out}: 0 measured, 2 skipped as done, 0 failed.\n"


def test_other_options_rests_and_versions_are_not_done(clips, tmp_path, monkeypatch):
    def run(rest=None, **options):
        batch, files = Batch(MeasureOptions(**options), rest), [clips / "p01/talk.mp4"]
        [outcome] = batch.into(tmp_path / "out", files, lambda _: nullcontext(ignore_progress))
        return outcome.notes[0] if outcome.notes else outcome.state

    assert (run(), run(rate=10.0)) == ("measured", "skipped")
    assert "other options" in run(mirrored=True)
    assert "other options" in run()
    for blur in (1, 3):
        cv2.imwrite(str(rest := tmp_path / "rest.png"), cv2.blur(draw_face(), (blur, blur)))
        assert "another face at rest" in run(rest)
    assert run(shutil.copy(rest, tmp_path / "same.png")) == "skipped"
    monkeypatch.setitem(VERSIONS, "measures", VERSIONS["measures"] + 1)
    assert "another version" in run(rest)


def test_a_file_that_is_cut_off_never_passes_for_whole(installation, test_data):
    for counts in ("1 measured, 0 skipped", "0 measured, 1 skipped"):
        video = test_data / "awkward/truncated.mp4"
        said = installation.run("measure", video, "--out", "tables", ok=False).stderr
        assert "is cut off" in said
        assert counts in said


def test_jobs_share_the_files_and_finish_those_of_a_killed_one(installation, archive, long_video):
    slow = shutil.copy(long_video, installation.folder / "slow.mp4")
    command = FEMAP, "measure", slow, *archive, "--out", "tables"
    first = installation.start(*command)
    opened = psutil.Process(first.pid).open_files
    wait_for(lambda: len(list(installation.folder.glob("tables/.femap/*.json"))) == 1)
    wait_for(lambda: str(slow) in [file.path for file in opened()])
    others = [installation.start(*command) for _ in range(2)]
    wait_for(lambda: installation.log.read_text().count("slow.mp4: waiting") == 2)
    assert not (installation.folder / "tables/slow.csv").exists()
    # A short video takes its place, so that the others need not read half an hour.
    shutil.copy(installation.folder / archive[0], installation.folder / "short").replace(slow)
    kill(first.pid)
    assert [job.wait() for job in others] == [0, 0]
    written = re.findall(r"written to tables/(\S+?\.csv)", installation.log.read_text())
    assert sorted(written) == ["p01/talk.csv", "p02/talk.csv", "slow.csv"]
    assert len(pd.read_csv(installation.folder / "tables/slow.csv")) == 10


def test_openface_s_format_goes_to_a_folder_or_one_file_to_a_table(installation, archive):
    options = "--format", "openface", "--rest", "auto"
    installation.run("measure", archive[1], "--out", "processed", *options)
    table = (installation.folder / "processed/talk.csv").read_text()
    assert table.startswith("frame,face_id,timestamp,confidence,success,gaze_0_x")
    (earlier := installation.folder / "table.out").write_text(table[:500])
    installation.run("measure", archive[1], "--csv", earlier, *options)
    assert earlier.read_text() == table


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "either --csv"),
        (["--csv", "a.csv", "--out", "tables"], "either --csv"),
        (["--csv", "a.csv", "--format", "openface"], "need --out"),
        (["--out", "tables", "--format", "openface", "--rate", "10"], "no rate"),
        (["--out", "tables", "--rest", "gone.png"], "gone.png"),
        (["--out", "archive/p01/talk.mp4"], "is a file"),
        (["--out", "archive/p01/talk.mp4/tables"], "cannot be written"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(installation, archive, options, cause):
    said = installation.run("measure", *archive, *options, ok=False).stderr
    assert cause in said
    assert "Reading" not in said
