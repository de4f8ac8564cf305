"""Which libraries each kind of process loads. benchmarks/footprint.py measures what that saves."""

import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from femap.drawing import draw_face

FOR_COMPUTING = {"alembic", "av", "celery", "matplotlib", "numba", "scipy.stats", "sklearn"}
FOR_ARRAYS = {"cv2", "numpy", "pandas", "scipy"}

PAGES = """
from tests.support.browsing import browse
from tests.support.installation import PASSWORD
from webapp.app import create_app

app = create_app(send_jobs=False)
app.config["WTF_CSRF_ENABLED"] = False
client = app.test_client()
client.post("/login", data={"name": "ada", "password": PASSWORD})

def get(address):
    response = client.get(address, follow_redirects=True)
    assert response.status_code < 500, address
    return response.data.decode(errors="replace")

seen = browse(get, "/")
assert {"/studies/*/results", "/subjects/*/live", "/models/*/map.json"} <= seen, seen
"""


def loaded_by(script, environment=None):
    command = [sys.executable, "-c", f"{script}\nimport sys; print(*sys.modules)"]
    root = Path(__file__).parent.parent
    return set(subprocess.check_output(command, env=environment, cwd=root, text=True).split())


def command(*arguments):
    return f"from webapp.cli import main; main({list(arguments)}, standalone_mode=False)"


@pytest.mark.parametrize("script", ["import femap", command("--help")])
def test_starting_loads_no_large_library(script):
    assert not loaded_by(script) & {*FOR_COMPUTING, *FOR_ARRAYS, "flask", "sqlalchemy"}


def test_measuring_a_still_loads_only_what_reads_it(face_weights, tmp_path):
    Image.fromarray(draw_face("neutral")).save(still := tmp_path / "face.png")
    loaded = loaded_by(command("measure", str(still), "--csv", str(tmp_path / "face.csv")))
    assert ",ok," in (tmp_path / "face.csv").read_text()
    assert not loaded & {*FOR_COMPUTING - {"av"}, "flask", "pandas", "scipy.special"}


def test_listing_jobs_loads_no_arrays(trained):
    assert not loaded_by(command("jobs"), trained.environment) & (FOR_COMPUTING | FOR_ARRAYS)


def test_commands_that_compute_nothing_load_no_tables_or_models(trained):
    script = f"{command('show', 'p01')}; {command('check')}"
    assert not loaded_by(script, trained.environment) & {*FOR_COMPUTING, "pandas"}


def test_pages_load_no_model_or_figure(trained):
    needed = {"av"}  # a recording's faces are stored as video
    assert loaded_by(PAGES, trained.environment) & FOR_COMPUTING <= needed
