import pytest

import femap


@pytest.fixture(scope="session")
def by_expression(calibration_videos):
    return {expression: path for path, expression, _ in calibration_videos}


@pytest.fixture(scope="session")
def model(by_expression, face_weights, computed_once):
    """Of the drawn person's three first recordings."""
    recordings = {name: by_expression[name] for name in ("neutral", "happiness", "surprise")}
    return computed_once("model", lambda: femap.calibrate(recordings, subject="p01"))
