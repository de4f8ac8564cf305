"""What commands do to the files that are there already, and what a kill leaves."""

import shutil
import signal
import subprocess
import sys

import click
import psutil
import pytest

from engine.errors import InputError
from tests.support.installation import FEMAP, wait_for
from webapp.cli.analysis import write_table
from webapp.cli.shell import complain
from webapp.messages import DISK_FULL


@pytest.fixture
def folder(installation):
    (folder := installation.folder / "mine").mkdir()
    return folder


@pytest.mark.parametrize("command", [["measure"], ["analyze", "p01"], ["analyze", "p01.femap"]])
def test_a_table_never_replaces_another_kind_of_file(installation, folder, visit_video, command):
    for name in ("a.mp4", "video.csv"):
        shutil.copy(visit_video, folder / name)
    (folder / "notes.txt").write_text("Monday, early\n")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for path in before:
        refusal = installation.run(*command, "--csv", path, visit_video, ok=False).stderr
        assert "is not a table" in refusal
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    refusal = installation.run(*command, "--csv", folder / "no/a.csv", visit_video, ok=False).stderr
    assert len(refusal.splitlines()) == 1
    assert "a.csv cannot be written" in refusal


def test_a_table_replaces_an_earlier_one_of_any_name(installation, folder, faceless_video):
    printed = installation.run("measure", faceless_video, "--csv", "/dev/stdout").stdout
    (folder / "a.csv").write_text("earlier")
    (folder / "b.out").write_text(printed[:300])
    for path in list(folder.iterdir()):
        installation.run("measure", faceless_video, "--csv", path)
        assert path.read_text() == printed


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_command_leaves_the_earlier_table(
    installation, folder, faceless_video, long_video, how
):
    (out := folder / "out.csv").write_text("earlier")
    command = installation.start(FEMAP, "measure", faceless_video, long_video, "--csv", out)
    opened = psutil.Process(command.pid).open_files
    installation.logged("No face")
    wait_for(lambda: str(long_video) in [file.path for file in opened()])
    command.send_signal(how)
    command.wait()
    assert {path: path.read_text() for path in folder.iterdir()} == {out: "earlier"}


def test_a_table_that_lacks_a_file_for_want_of_space_replaces_nothing(tmp_path):
    def pieces():
        yield b"the first file's rows"
        complain(f"second.mp4: {DISK_FULL}")

    (out := tmp_path / "out.csv").write_text("earlier")
    with click.Context(click.Command("analyze")), pytest.raises(InputError, match="left as it was"):
        write_table(out, pieces(), [])
    assert out.read_text() == "earlier"


KILLED_EXPORT = """
import os, sys
from webapp.cli import main

def kill_at(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("frames.csv"):
        os.kill(os.getpid(), 9)

sys.addaudithook(kill_at)
main(["export", "My study", "mine/out"])
"""


def test_the_next_command_removes_what_a_killed_export_left(trained, folder):
    command = [sys.executable, "-c", KILLED_EXPORT]
    assert subprocess.run(command, env=trained.environment, cwd=trained.folder).returncode == -9
    assert [path.name for path in folder.iterdir()] == ["out.femap-export.partial"]
    trained.run("check")
    assert list(folder.iterdir()) == []
