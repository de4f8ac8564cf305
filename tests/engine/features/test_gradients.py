import numpy as np
import pytest

from engine.features.gradients import BINS, gradient_histograms


@pytest.mark.parametrize("direction", range(BINS))
def test_stripes_vote_for_their_direction(direction):
    y, x = np.mgrid[:32, :40]
    angle = direction * np.pi / BINS
    stripes = 128 + 100 * np.sin((x * np.cos(angle) + y * np.sin(angle)) / 2)

    cells = gradient_histograms(stripes[None].astype(np.uint8))

    assert cells.shape == (1, 4, 5, BINS)
    assert (cells.argmax(axis=3) == direction).all()


def test_halving_the_light_changes_less_than_an_expression(drawn_visit):
    neutral, smile = (drawn_visit[label].images[0] for label in ("neutral", "happiness"))
    plain, dim, smiling = gradient_histograms(np.stack([neutral, neutral // 2, smile]))
    assert np.linalg.norm(dim - plain) < np.linalg.norm(smiling - plain) / 2


@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_image_has_no_edges(level):
    assert not gradient_histograms(np.full((1, 16, 16), level, np.uint8)).any()
