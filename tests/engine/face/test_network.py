import subprocess
import sys

import numpy as np
import pytest

from engine.face import network
from engine.face.finder import FaceFinder
from tests.engine.face.scenes import still
from tests.support.following import LiveView


def test_both_runtimes_see_the_same_face(face_weights, finder, monkeypatch):
    pytest.importorskip("ai_edge_litert")
    monkeypatch.setattr(network, "find_spec", lambda name: None)
    assert network.runtime() is network.OpenCVNetwork
    fast, portable = (
        LiveView(each).step(still("happiness", 0)) for each in (finder, FaceFinder(face_weights))
    )
    np.testing.assert_allclose(fast.points, portable.points, atol=0.2)


def test_both_runtimes_give_the_same_inner_layer(face_weights):
    pytest.importorskip("ai_edge_litert")
    image = np.random.default_rng(0).random((192, 192, 3), np.float32)
    (fast,), (portable,) = (
        runtime(face_weights.mesh, ["p_re_lu_12"])(image)
        for runtime in (network.LiteRTNetwork, network.OpenCVNetwork)
    )
    assert fast.shape == (12 * 12 * 128,)
    np.testing.assert_allclose(fast, portable, atol=1e-3)


def test_loading_is_silent_and_leaves_standard_error_working(face_weights):
    script = (
        "import sys, pathlib; from engine.face.network import load_network;"
        "load_network(pathlib.Path(sys.argv[1]), ()); sys.stderr.write('after')"
    )
    result = subprocess.run([sys.executable, "-c", script, face_weights.mesh], capture_output=True)
    assert result.stderr == b"after"
