"""How tests are set up, marked and reported. The shared fixtures are in tests/fixtures."""

import gc
import os

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from tests.support import remembering
from webapp.workers.processes import limit_thread_pools

pytest_plugins = ["tests.fixtures.files", "tests.fixtures.installations"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


on_both = pytest.mark.parametrize("backend", ["defaults", "server"])
on_server = pytest.mark.parametrize("backend", ["server"])

MARKED_BY_FIXTURE = {
    "slow": {"installation", "trained_data", "release", "postgresql", "test_data", "open_page"},
    "browser": {"open_page"},
    # A patch is no part of a checksum, and tests step in while these videos are being read.
    "afresh": {"monkeypatch", "clip", "long_video"},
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
    # Processes started from here keep freed memory, since glibc's default costs page faults.
    os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(32 * 2**20))
    os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(128 * 2**20))


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Run one process more than there are cores, since tests also wait."""
    return (yield) + 1


def pytest_collection_finish():
    gc.freeze()  # each PNG figure ends with a collection, which would search every module


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    # scikit-learn would skip these checks of its own, and our estimators take only NumPy arrays.
    items[:] = [item for item in items if "check_array_api" not in item.name]
    for item in items:
        for mark, fixtures in MARKED_BY_FIXTURE.items():
            if fixtures.intersection(item.fixturenames):
                item.add_marker(mark)


@pytest.hookimpl(tryfirst=True)  # before an installation copies the environment
def pytest_runtest_setup(item):
    """Let only slow tests use remembered results, so that the quick ones test the steps."""
    is_afresh = item.get_closest_marker("afresh") or not item.get_closest_marker("slow")
    os.environ[remembering.AFRESH] = "1" if is_afresh else ""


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
