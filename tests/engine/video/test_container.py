import zipfile

import numpy as np
import pytest

from engine.errors import InputError
from engine.video.frames import probe
from tests.engine.video.cameras import clock, cut, record, steady


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"subject,file\np01,smile.mp4\n", "holds text"),
        (b"<!doctype html><title>Sign in</title>", "holds text"),
        (b"\0\0\0\x18ftypheic" + bytes(200), "HEIC"),
        (bytes(5000), "not a video or a still"),
        (np.random.default_rng(0).bytes(200_000), "not a video or a still"),
    ],
    ids=["empty", "table", "web page", "heic", "zeros", "noise"],
)
def test_a_file_that_is_no_video_is_told_why(tmp_path, content, cause):
    path = tmp_path / "clip.mp4"
    path.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        probe(path)


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n",
    ],
)
@pytest.mark.parametrize("name", ["file", "clip.mp4", "clip.m3u8"])
def test_a_playlist_is_not_followed(tmp_path, playlist, name):
    record(tmp_path / "other.ts", clock(steady(1, 10)), container="mpegts")
    (tmp_path / name).write_text(playlist)
    with pytest.raises(InputError, match="playlist"):
        probe(tmp_path / name)


@pytest.mark.parametrize("container", ["mp4", "matroska", "adts"])
def test_sound_only(tmp_path, container):
    with pytest.raises(InputError, match="only sound"):
        probe(record(tmp_path / "file", [], container=container, sound_seconds=1))


@pytest.mark.parametrize(("container", "share"), [("mp4", 0.6), ("matroska", 0.2), ("avi", 0.2)])
def test_cut_before_any_frame_can_be_read(tmp_path, container, share):
    path = record(tmp_path / "file", clock(steady(1, 10)), container=container)
    with pytest.raises(InputError, match="cut off"):
        probe(cut(path, share))


def test_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "file", "w") as archive:
        archive.writestr("notes.txt", "first visit")
    with pytest.raises(InputError, match="archive"):
        probe(tmp_path / "file")


def test_a_missing_file_or_a_folder(tmp_path):
    for path in (tmp_path / "missing", tmp_path):
        with pytest.raises(InputError, match="cannot be read"):
            probe(path)
