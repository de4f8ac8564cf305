import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def skip_or_fail(reason):
    """A missing service is a skip on a user's machine and a failure in CI."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def test_data():
    """The folder of recordings with known answers."""
    folder = os.environ.get("FEMAP_TEST_DATA")
    if not folder:
        pytest.skip("FEMAP_TEST_DATA does not name the recordings with known answers")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def face_weights():
    from engine.face.weights import default_folder, ensure_weights

    return ensure_weights(Path(os.environ.get("FEMAP_MODELS_DIR") or default_folder()))
