"""What conftest.py does to other tests."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SAMPLE = """
import pytest

@pytest.fixture
def open_page(): ...

@pytest.fixture
def page(open_page): ...

def test_journey(page): ...

def test_plain(): ...

def test_without_data(test_data): ...

@pytest.mark.skipif(True, reason="another system")
def test_elsewhere(): ...
"""

pytestmark = pytest.mark.slow


def outcome(folder, *options, ci=""):
    (folder / "test_sample.py").write_text(SAMPLE)
    (folder / "test_module.py").write_text("import pytest\npytest.importorskip('not_installed')")
    command = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors", *options]
    command += ["-c", ROOT / "pyproject.toml", "-p", "tests.conftest", "-p", "no:cacheprovider"]
    environment = os.environ | {"CI": ci, "FEMAP_TEST_DATA": ""}
    done = subprocess.run(
        [*command, folder], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    return done.returncode, done.stdout.splitlines()[-1].partition(" in ")[0]


def test_every_kind_of_skip_fails_in_ci(tmp_path):
    assert outcome(tmp_path, ci="true") == (1, "2 passed, 3 errors")


def test_fixtures_give_the_marks_and_elsewhere_a_skip_is_a_skip(tmp_path):
    assert outcome(tmp_path, "-m", "slow and not browser") == (0, "2 skipped, 3 deselected")
