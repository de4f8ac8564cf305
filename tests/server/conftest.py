import pytest

from engine.drawing import draw_frames
from engine.video.encoder import write_mp4
from tests.support.visitor import Visitor


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """Different videos of the calibrated person, each long enough to be caught while it is read."""
    folder = tmp_path_factory.mktemp("clips")
    frames = list(draw_frames([("neutral", 1), ("happiness", 1)], seed=4)) * 20
    for number in range(3):
        write_mp4(folder / f"clip-{number}.mp4", enumerate(frames[number:]), (320, 240), 10, 26)
    return sorted(folder.iterdir())


@pytest.fixture
def p01(trained):
    """The subject's id."""
    return trained.sql("SELECT id FROM subject")[0].id


@pytest.fixture
def ada(trained):
    """Logged in at the running server."""
    trained.serve()
    return Visitor(trained)
