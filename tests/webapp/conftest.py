import pytest

from tests.webapp.lab import open_lab


@pytest.fixture
def lab(trained):
    """Has the account ada, and her subject p01, trained on the suggested labels."""
    with open_lab(trained) as lab:
        yield lab


@pytest.fixture
def ada(lab):
    return lab.client("ada")


@pytest.fixture
def p01(lab):
    return lab.subject()
