import pytest

from engine.video.encoder import write_mp4
from femap.drawing import draw_frames
from tests.support.visitor import Visitor


@pytest.fixture(scope="session")
def clip(made_once):
    """A video of the calibrated person, long enough to be caught while it is read."""

    def make(folder):
        frames = list(draw_frames([("neutral", 1), ("happiness", 1)], seed=4)) * 20
        write_mp4(folder / "clip.mp4", enumerate(frames), (320, 240), 10, 26)

    return made_once("clip", make) / "clip.mp4"


@pytest.fixture
def p01(trained):
    """The subject's id."""
    return trained.sql("SELECT id FROM subject")[0].id


@pytest.fixture
def ada(trained):
    """Logged in at the running server."""
    trained.serve()
    return Visitor(trained)
