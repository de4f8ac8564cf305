import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent

VISIT = """
import femap, webapp, wsgi
assert femap.summarize and femap.sides
client = wsgi.app.test_client()
for path in ("/login", "/static/training/map.js"):
    assert client.get(path).status_code == 200, path
print(webapp.__file__, wsgi.app.template_folder)
"""


def test_the_wheel_runs_outside_the_checkout_through_wsgi(installation, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--target", site, source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    shutil.copy(source / "wsgi.py", tmp_path)
    shutil.rmtree(source)

    environment = installation.environment | {"PYTHONPATH": str(site)}
    command = [sys.executable, "-c", VISIT]
    result = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout.count(str(site)) == 2, result.stderr
    assert "/setup/" in result.stderr
