import pytest

from engine.face.finder import FaceFinder


@pytest.fixture(scope="session")
def finder(face_weights):
    return FaceFinder(face_weights)
