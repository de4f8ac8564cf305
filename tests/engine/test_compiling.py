"""numba's cache is a help, and no condition."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import engine

SCRIPT = """
import resource, sys
import engine.features.gradients, engine.maps.kernel, engine.swarm
from engine.compiling import compiled

@compiled()
def double(x):
    return 2 * x

if "full" in sys.argv:
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
print(double(21), sum(double.stats.cache_hits.values()))
"""


def run(folder, *arguments, **variables):
    if not (script := folder / "script.py").exists():
        script.write_text(SCRIPT)
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")}
    command = [sys.executable, script, *arguments]
    result = subprocess.run(command, env=inherited | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


@pytest.mark.slow
def test_the_engine_works_where_no_cache_can_be_made(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(engine.__file__).parent, tmp_path / "engine", ignore=ignored)
    # Files where the folders would be, since permissions do not hold back root.
    for folder in [tmp_path, *filter(Path.is_dir, tmp_path.rglob("*"))]:
        (folder / "__pycache__").touch()
    assert run(tmp_path, HOME=os.devnull, XDG_CACHE_HOME=os.devnull) == ["42", "0"]


@pytest.mark.slow
def test_a_cache_is_used_once_it_has_room(tmp_path):
    results = [run(tmp_path, disk) for disk in ("full", "free", "free")]
    assert results == [["42", "0"], ["42", "0"], ["42", "1"]]
