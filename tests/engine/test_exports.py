import subprocess
import sys

import pytest

import engine


def test_importing_the_package_loads_no_heavy_library():
    script = "import sys, engine.errors; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "engine.errors" in loaded
    assert not {"numba", "sklearn"} & set(loaded)


@pytest.mark.parametrize("name", engine.__all__)
def test_estimators_are_exported(name):
    assert getattr(engine, name).__name__ == name


def test_an_unknown_name_is_an_attribute_error():
    assert not hasattr(engine, "Missing")
