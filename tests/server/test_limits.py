"""Each limit at its default, refused by a command that has little memory and processor time."""

import shutil
import zipfile

import numpy as np
import openpyxl
import pytest

from engine.video.encoder import write_mp4
from tests.support.visitor import count


@pytest.fixture
def refusal(trained):
    """What a command that must fail says. Passing a cap would kill it without a word."""
    if not shutil.which("prlimit"):
        pytest.skip("prlimit is not on the PATH")
    caps = ("prlimit", f"--data={10**9}", "--cpu=15")
    return lambda *arguments: trained.run(*arguments, ok=False, under=caps).stderr


def grow(path, size):
    """Sparse, so it takes no room."""
    with path.open("ab") as file:
        file.truncate(size)


def test_recordings_that_are_too_large_long_or_wide(trained, refusal, visit_video):
    large, long, wide = (trained.folder / f"{name}.mp4" for name in ("large", "long", "wide"))
    shutil.copy(visit_video, large)
    grow(large, 10**10 + 10**8)
    picture = np.zeros((16, 16, 3), np.uint8)
    write_mp4(
        long, [(second, picture) for second in range(0, 4 * 3600 + 200, 100)], (16, 16), 1, 30
    )
    grow(long, 9 * 10**9)  # its checksum alone would take seconds
    write_mp4(wide, [(0, picture), (1, picture)], (8194, 16), 10, 30)

    first, second, third = refusal("analyze", "p01", large, long, wide, "--queue").splitlines()
    assert "10.1 GB, and the limit is 10 GB" in first
    assert "longer than the limit of 240 minutes" in second
    assert "8192" in third.replace(",", "")
    assert count(trained, "recording") == 7
    trained.run("check")

    trained.environment["FEMAP_MAX_FRAME_SIDE"] = "9000"
    trained.run("analyze", "p01", wide, "--queue")


def test_too_many_calibration_frames(trained, refusal):
    trained.sql("UPDATE recording SET usable_faces = 7143")
    assert "50,001 frames, and the limit is 50,000" in refusal("train", "p01", "--find-again")
    assert (count(trained, "tree"), count(trained, "model")) == (1, 1)


def workbook(path, rows):
    """With `rows` as the XML that follows the header."""
    book = openpyxl.Workbook()
    book.active.append(["subject", "file"])
    book.save(path)
    with zipfile.ZipFile(path) as plain:
        members = {name: plain.read(name) for name in plain.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as changed:
        for name, data in members.items():
            data = data.replace(b'<dimension ref="A1:B1"', b'<dimension ref="A1:B2000000000"')
            changed.writestr(name, data.replace(b"</sheetData>", rows + b"</sheetData>"))


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda p: p.write_text("subject,file\n" + "p02,a.mp4\n" * 100_001), "100,000 rows"),
        (lambda p: grow(p, 10**10), "limit of 25 MB"),
        (lambda p: p.write_text("," * (2 * 10**7)), "Row 1 cannot be read"),
        (lambda p: workbook(p, b" " * (2 * 10**8)), "unpacks to more than 200 MB"),
        (lambda p: workbook(p, b'<row r="2000000000"/>'), "counting blank ones"),
    ],
    ids=["long", "large", "wide", "packed", "far"],
)
def test_a_manifest_past_its_limits(trained, refusal, write, cause):
    write(trained.folder / "manifest")
    assert cause in refusal("import", "manifest")
    assert count(trained, "subject") == 1
