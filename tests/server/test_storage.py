"""A full disk, an upload that is cut off, and face models that cannot be had."""

import errno
import http.client
import os
import shutil
import subprocess
import zipfile
from urllib.parse import urlsplit

import pytest

from femap.face_models import MEMBERS
from tests.conftest import on_both
from tests.support.visitor import (
    Visitor,
    assert_sound,
    computing,
    count,
    reaches,
)
from webapp.imports.uploads import CHUNK_BYTES
from webapp.messages import DISK_FULL


@pytest.fixture
def small_disk(installation):
    """The data folder as a file system of its own. Gives a function that sets the free space."""
    installation.data.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=200m,mode=700", "tmpfs", installation.data]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user may not mount a small file system")
    filler = installation.data / "filler"

    def leave_free(size):
        filler.unlink(missing_ok=True)
        with filler.open("wb", buffering=0) as file:
            try:
                while (excess := shutil.disk_usage(filler).free - size) > 0:
                    file.write(bytes(min(excess, 2**22)))
            except OSError as error:
                assert error.errno == errno.ENOSPC

    yield leave_free
    installation.stop()
    subprocess.run(["umount", "--lazy", installation.data], check=True)


@on_both
def test_the_disk_fills(small_disk, trained, ada, p01, clip):
    plenty, data = 10**9, clip.read_bytes()
    url = ada.begin(p01, clip.name, len(data)).json["url"]
    ada.request("PUT", f"{url}?offset=0", data[:1000])
    small_disk(10**7)
    assert "too full" in ada.request("PUT", f"{url}?offset=1000", data[1000:]).json["error"]
    assert "too full" in ada.begin(p01, "other.mp4", 1000).json["error"]

    small_disk(plenty)
    ada.upload(p01, clip)
    computing(trained, "read")
    small_disk(7 * 10**5)  # less than its faces need
    job = reaches(trained, "read", "failed")
    assert DISK_FULL in ada.get("/jobs").text
    trained.run("check")

    # With not a byte left, a change is saved or refused, and the page says which.
    small_disk(0)
    (category, *_) = trained.sql("SELECT id FROM category WHERE NOT is_split")
    answer = ada.post(f"/categories/{category.id}/label", label="pain")
    assert DISK_FULL in answer.text
    assert len(trained.sql("SELECT 1 FROM label WHERE name = 'pain'")) == (answer.status == 200)
    assert DISK_FULL in ada.get(f"/subjects/{p01}/categories").text

    small_disk(plenty)
    ada.do(f"/jobs/{job.id}/retry")
    reaches(trained, "analyse", "done")
    assert DISK_FULL not in ada.get("/jobs").text
    assert_sound(trained, ada)


@on_both
def test_an_upload_is_cut_off_and_resumed_after_a_restart(trained, ada, p01, visit_video):
    # A `free` box is padding that any MP4 may hold.
    padding = (3 * CHUNK_BYTES).to_bytes(4) + b"free" + os.urandom(3 * CHUNK_BYTES - 8)
    data, video = visit_video.read_bytes() + padding, trained.folder / "large.mp4"
    video.write_bytes(data)
    url = ada.begin(p01, video.name, len(data)).json["url"]
    ada.request("PUT", f"{url}?offset=0", data[:CHUNK_BYTES])
    (partial,) = (trained.data / "subjects" / p01).glob("upload-*")
    assert partial.read_bytes() == data[:CHUNK_BYTES]

    (cookie,) = ada.cookies.cookiejar
    connection = http.client.HTTPConnection(urlsplit(trained.url).netloc)
    headers = {"Cookie": f"{cookie.name}={cookie.value}", "X-CSRFToken": ada.token}
    half = data[CHUNK_BYTES : CHUNK_BYTES * 3 // 2]
    connection.request(
        "PUT", f"{url}?offset={CHUNK_BYTES}", half, headers | {"Content-Length": CHUNK_BYTES}
    )
    connection.close()
    assert "Only part" in ada.post(url).json["error"]
    assert video.name not in ada.get(f"/subjects/{p01}/analyses").text
    trained.stop()
    trained.run("check")

    trained.serve()
    assert ada.begin(p01, video.name, len(data)).json["received"] >= CHUNK_BYTES
    recording = ada.upload(p01, video)
    assert (partial.parent / recording / "original").read_bytes() == data
    assert (partial.exists(), count(trained, "upload")) == (False, 0)
    reaches(trained, "analyse", "done")
    assert_sound(trained, ada)


def test_the_models_cannot_be_fetched_and_then_fail_their_checksum(
    trained, p01, visit_video, face_weights, tmp_path
):
    models, index = tmp_path / "models", tmp_path / "index"
    index.mkdir()
    trained.environment |= {
        "FEMAP_MODELS_DIR": str(models),
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(index),
    }
    trained.serve()
    ada = Visitor(trained)
    ada.upload(p01, visit_video)
    job = reaches(trained, "read", "failed")
    assert "could not be fetched" in ada.get("/jobs").text

    with zipfile.ZipFile(index / "mediapipe-0.10.21-py3-none-any.whl", "w") as wheel:
        about = "mediapipe-0.10.21.dist-info"
        wheel.writestr(
            f"{about}/METADATA", "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21"
        )
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any")
        for member in MEMBERS:
            wheel.writestr(member, "not a model")
    ada.do(f"/jobs/{job.id}/retry")
    reaches(trained, "read", "failed")
    assert "is not the expected file" in ada.get("/jobs").text
    assert list(models.rglob("*.tflite")) == []

    shutil.copytree(face_weights.mesh.parent, models, dirs_exist_ok=True)
    ada.do(f"/jobs/{job.id}/retry")
    reaches(trained, "analyse", "done")
    assert_sound(trained, ada)
