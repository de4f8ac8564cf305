"""Writing to a path that the user chose."""

import os
import resource
from contextlib import contextmanager

import pytest

from engine.errors import InputError
from femap.files import write_output


@contextmanager
def room_for(size):
    """Let no file grow past that size, which fails a write as a full disk does."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_the_earlier_file_stays_until_the_new_one_is_whole(tmp_path):
    def interrupted():
        yield b"new"
        assert contents(tmp_path) == {"out.csv": "earlier"}  # all that a kill would leave
        raise KeyboardInterrupt

    (out := tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        write_output(out, interrupted())
    with pytest.raises(InputError, match=r"out\.csv cannot be written"), room_for(100):
        write_output(out, [b"a" * 60] * 3)
    write_output(out, [])
    assert contents(tmp_path) == {"out.csv": "earlier"}


def test_links_and_permissions_are_kept(tmp_path):
    (usual := tmp_path / "usual").touch()
    (link := tmp_path / "link.csv").symlink_to(out := tmp_path / "out.csv")
    write_output(link, [b"first"])
    assert out.stat().st_mode == usual.stat().st_mode
    out.chmod(0o660)
    write_output(link, [b"second"])
    assert link.is_symlink()
    assert (out.read_text(), out.stat().st_mode & 0o777) == ("second", 0o660)


def test_a_pipe_or_an_open_descriptor_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_output(pipe, [b"a", b"b"])
        assert reader.read() == b"ab"
    with (tmp_path / "log").open("ab", buffering=0) as log:
        (stdout := tmp_path / "stdout").symlink_to(f"/dev/fd/{log.fileno()}")
        log.write(b"before ")
        write_output(stdout, [b"table"])
        log.write(b" after")
    assert (tmp_path / "log").read_text() == "before table after"
