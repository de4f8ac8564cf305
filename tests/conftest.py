import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import settings
from threadpoolctl import threadpool_limits

from engine.drawing import write_calibration, write_video
from engine.face.weights import default_folder, ensure_weights
from engine.video.encoder import write_mp4
from tests.support.installation import Installation, LabServer
from tests.support.loops import loop_video
from tests.support.services import PostgreSQL, Redis
from webapp.workers.processes import limit_thread_pools

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


on_both = pytest.mark.parametrize("backend", ["defaults", "server"])
on_server = pytest.mark.parametrize("backend", ["server"])

MARKED_BY_FIXTURE = {
    "slow": {"installation", "trained_data", "release", "postgresql", "test_data", "open_page"},
    "browser": {"open_page"},
}
"""A test gets the mark if it uses one of the fixtures, directly or through another."""


def pytest_addoption(parser):
    parser.addoption(
        "--backend",
        choices=["defaults", "server"],
        default="defaults",
        help="where the tests run that do not choose: server is gunicorn, PostgreSQL and Redis",
    )


def pytest_configure():
    os.environ.setdefault("FEMAP_PROCESSES", "1")  # the same on any machine, unless a test asks
    # Work done in a test's own process must be rounded as a command rounds it.
    limit_thread_pools()
    threadpool_limits(1)  # NumPy is imported already


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    # scikit-learn would skip these checks of its own, and our estimators take only NumPy arrays.
    items[:] = [item for item in items if "check_array_api" not in item.name]
    for item in items:
        for mark, fixtures in MARKED_BY_FIXTURE.items():
            if fixtures.intersection(item.fixturenames):
                item.add_marker(mark)


def fail_skip_in_ci(report):
    """What is missing is a skip on a user's machine, but CI must run every test."""
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"No test may be skipped in CI. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return fail_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return fail_skip_in_ci((yield))


@pytest.fixture(scope="session")
def made_once(tmp_path_factory, worker_id):
    """Gives the folder that `make` fills, which parallel test processes share and only read."""
    root = tmp_path_factory.getbasetemp()
    if worker_id != "master":
        root = root.parent

    def made_once(name, make):
        folder, done = root / f"shared-{name}", root / f"shared-{name}.done"
        with FileLock(root / f"shared-{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)  # what a failed attempt left
                folder.mkdir()
                make(folder)
                done.touch()
        return folder

    return made_once


@pytest.fixture(scope="session")
def test_data():
    """The folder of recordings with known answers."""
    folder = os.environ.get("FEMAP_TEST_DATA")
    if not folder:
        pytest.skip("FEMAP_TEST_DATA does not name the recordings with known answers")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def face_weights():
    return ensure_weights(Path(os.environ.get("FEMAP_MODELS_DIR") or default_folder()))


@pytest.fixture
def backend(request):
    return request.config.getoption("backend")


@pytest.fixture(scope="session")
def postgresql():
    if not PostgreSQL.programs():
        pytest.skip("PostgreSQL's server is not installed")
    with PostgreSQL() as server:
        yield server


@pytest.fixture
def redis():
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not on the PATH")
    with Redis() as server:
        yield server


@pytest.fixture
def installation(request, backend, tmp_path, face_weights):
    if backend == "server":
        installation = LabServer(tmp_path, request.getfixturevalue("postgresql").new_database())
        installation.environment["FEMAP_BROKER_URL"] = request.getfixturevalue("redis").url
    else:
        installation = Installation(tmp_path)
    yield installation
    installation.stop()


@pytest.fixture(scope="session")
def calibration_videos(made_once):
    """(file, expression, pattern) for each of a drawn person's seven recordings."""

    def make(folder):
        (videos := folder / "videos").mkdir()
        rows = write_calibration(videos, repetitions=3)
        (folder / "rows.json").write_text(json.dumps(rows, default=str))

    rows = json.loads((made_once("calibration", make) / "rows.json").read_text())
    return [(Path(file), expression, pattern) for file, expression, pattern in rows]


@pytest.fixture(scope="session")
def faceless_video(tmp_path_factory):
    path = tmp_path_factory.mktemp("faceless") / "wall.mp4"
    wall = np.full((240, 320, 3), 120, np.uint8)
    write_mp4(path, enumerate([wall] * 10), (320, 240), 10, 20)
    return path


@pytest.fixture(scope="session")
def trained_data(made_once, calibration_videos, face_weights):
    """Copy it before running a command on it: another process may be copying it too."""
    rows = [
        f"p01,{path},{expression},{pattern}" for path, expression, pattern in calibration_videos
    ]

    def make(folder):
        installation, manifest = Installation(folder), folder / "manifest.csv"
        manifest.write_text("\n".join(["subject,file,expression,pattern", *rows]))
        installation.run("import", manifest)
        installation.run("train", "p01", "--accept-suggestions")
        installation.add_account("ada")

    return Installation(made_once("trained", make)).data


@pytest.fixture(scope="session")
def trained_server(tmp_path_factory, trained_data, postgresql):
    server = LabServer(tmp_path_factory.mktemp("moved"), postgresql.new_database("trained"))
    source = Installation(tmp_path_factory.mktemp("source"))
    shutil.copytree(trained_data, source.data)
    source.run("backup", server.folder / "all.zip")
    server.run("restore", "all.zip")
    return server.data


@pytest.fixture
def trained(request, backend, installation, trained_data):
    """An installation with the account ada and her trained subject p01."""
    if backend == "server":
        trained_data = request.getfixturevalue("trained_server")
        copy = request.getfixturevalue("postgresql").new_database(template="trained")
        installation.environment["FEMAP_DATABASE_URL"] = copy
    shutil.copytree(trained_data, installation.data, dirs_exist_ok=True)
    return installation


@pytest.fixture(scope="session")
def visit_video(tmp_path_factory):
    """Six seconds of the calibrated person: a smile from 1 to 2.5 s, a surprise from 3.5 to 5 s."""
    path = tmp_path_factory.mktemp("visit") / "visit.mp4"
    rest = ("neutral", 1)
    write_video(path, [rest, ("happiness", 1.5), rest, ("surprise", 1.5), rest], seed=1)
    return path


@pytest.fixture(scope="session")
def long_video(tmp_path_factory):
    """Half an hour, so that reading it is still under way whenever a test steps in."""
    folder = tmp_path_factory.mktemp("long")
    write_video(folder / "once.mp4", [("neutral", 1), ("happiness", 1)], seed=4)
    return loop_video(folder / "once.mp4", folder / "long.mp4", laps=900)
