import pytest

import femap


@pytest.fixture(scope="session")
def by_expression(calibration_videos):
    return {expression: path for path, expression, _ in calibration_videos}


@pytest.fixture(scope="session")
def model(by_expression, face_weights):
    """Of the drawn person's three first recordings."""
    return femap.calibrate(
        {name: by_expression[name] for name in ("neutral", "happiness", "surprise")}, subject="p01"
    )
