import numpy as np
import pytest
from sklearn.base import clone

from engine import EllipsePSO

SKIN = 140


def draw(eye, upper, lower, tilt=0.0, teeth=0.0):
    """A face with these half-heights, and its corners. `tilt` is in radians, about each centre."""
    fine = 4
    y, x = (np.mgrid[: 104 * fine, : 96 * fine] + 0.5) / fine
    image, corners, turn = np.full(x.shape, float(SKIN)), [], np.exp(1j * tilt)

    def fill(centre, half_width, above, below, grey):
        at = (x + 1j * y - centre) / turn
        image[np.hypot(at.real / half_width, at.imag / np.where(at.imag < 0, above, below)) < 1] = (
            grey
        )
        return [centre - half_width * turn, centre + half_width * turn]

    corners += fill(25 + 29j, 10, eye, eye, 220)
    fill(25 + 29j, 3, eye, eye, 30)
    corners += fill(48 + 78j, 18, upper, lower, 95)
    if teeth:
        fill(48 + 78j, 14, teeth, teeth, 240)
    image = image.reshape(104, fine, 96, fine).mean(axis=(1, 3))
    return image.round().astype(np.uint8), np.column_stack([np.real(corners), np.imag(corners)])


def fit(*faces, **options):
    images, corners = zip(*faces, strict=True)
    return EllipsePSO(**{"random_state": 0} | options).fit(images, corners).half_heights_


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("tilt", [0, 0.3])
def test_drawn_half_heights_are_found_from_the_same_corners(seed, tilt):
    drawn = [(3, 5, 6), (4, 2, 12), (6, 10, 3), (5, 9, 16)]
    found = fit(*(draw(*heights, tilt=tilt) for heights in drawn), random_state=seed)
    np.testing.assert_allclose(found, drawn, atol=0.5)


def test_the_lips_are_outlined_and_not_the_brighter_teeth():
    np.testing.assert_allclose(fit(draw(4, 8, 11, teeth=4)), [(4, 8, 11)], atol=0.5)


def test_dim_side_light_and_noise_hardly_move_the_fit():
    image, corners = draw(4, 6, 9)
    noise = np.random.default_rng(0).normal(0, 2, image.shape)
    dim = (image * np.linspace(0.3, 0.6, 96) + noise).astype(np.uint8)
    np.testing.assert_allclose(fit((dim, corners)), [(4, 6, 9)], atol=0.5)


def test_the_steps_improve_on_the_start():
    drawn = [(4, 4 + step, 6 + step) for step in np.arange(0, 4, 0.5)]
    faces = [draw(*heights) for heights in drawn]
    start, end = (np.abs(fit(*faces, n_particles=4, n_steps=n) - drawn).mean() for n in (0, 15))
    assert end < start / 3


def test_a_fit_is_repeatable_and_independent_of_other_faces():
    one, other = draw(3, 5, 6), draw(5, 9, 16)
    np.testing.assert_array_equal(fit(other, one)[1:], fit(one))


def test_options_survive_cloning():
    assert clone(EllipsePSO(n_steps=3)).n_steps == 3


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda image, corners: (image / 255, corners), "uint8"),
        (lambda image, corners: (np.dstack([image] * 3), corners), "height, width"),
        (lambda image, corners: (image, corners[:3]), r"shape \(1, 4, 2\)"),
        (lambda image, corners: (image, corners * np.nan), "NaN"),
        (lambda image, corners: (image, corners * 2), "inside the images"),
        (lambda image, corners: (image, corners[[0, 1, 3, 2]]), "left to its right"),
    ],
)
def test_bad_input_is_refused(spoil, message):
    with pytest.raises(ValueError, match=message):
        fit(spoil(*draw(3, 5, 6)))


@pytest.mark.parametrize(
    ("name", "value"), [("n_particles", 0), ("n_steps", -1), ("inertia", 1), ("c1", -1), ("c2", -1)]
)
def test_bad_options_are_refused(name, value):
    with pytest.raises(ValueError, match=name):
        fit(draw(3, 5, 6), **{name: value})
