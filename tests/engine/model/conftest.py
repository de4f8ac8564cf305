from dataclasses import replace

import pytest

from engine.presets import PRESETS


@pytest.fixture(scope="session")
def learnt(learn, drawn):
    """The drawn face's categories and model."""
    return learn(drawn)


@pytest.fixture(scope="session")
def learnt_as_published(learn, drawn):
    return learn(drawn, replace(PRESETS["paper"], som_steps=20_000))
