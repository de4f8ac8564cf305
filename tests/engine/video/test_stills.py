import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from engine.errors import InputError
from engine.video.frames import Frames, VideoInfo, probe
from engine.video.ticks import VideoLimits
from femap.drawing import draw_face
from tests.engine.video.cameras import cut

FACE = draw_face()
PHOTO = Image.fromarray(FACE[:, :, ::-1])


def only_picture(path):
    with Frames(path) as frames:
        ((tick, picture),) = frames.sample()
    assert (tick, frames.ticks) == (0, 1)
    assert frames.info == VideoInfo(320, 240, 0.1, still=True)
    return picture


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "BMP", "WEBP", "PPM"])
def test_a_still_is_one_tick(tmp_path, kind):
    PHOTO.save(tmp_path / "file", kind)
    assert cv2.absdiff(only_picture(tmp_path / "file"), FACE).mean() < 3


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_exif_rotation_is_undone(tmp_path, kind):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    PHOTO.rotate(90, expand=True).save(tmp_path / "file", kind, exif=exif)
    assert cv2.absdiff(only_picture(tmp_path / "file"), FACE).mean() < 3


def test_twelve_bit_grey_is_not_clipped(tmp_path):
    grey = cv2.cvtColor(FACE, cv2.COLOR_BGR2GRAY)
    Image.fromarray(grey.astype(np.uint16) * 16).save(tmp_path / "file", "TIFF")
    np.testing.assert_allclose(only_picture(tmp_path / "file")[..., 0], grey, atol=15)


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_a_cut_still_is_refused(tmp_path, kind):
    PHOTO.save(tmp_path / "file", kind)
    with pytest.raises(InputError, match="cut off"):
        probe(cut(tmp_path / "file", 0.5))


def test_a_series_does_not_pass_for_its_first_picture(tmp_path):
    PHOTO.save(tmp_path / "stack", "TIFF", save_all=True, append_images=[PHOTO] * 5)
    (tmp_path / "motion").write_bytes(cv2.imencode(".jpg", FACE)[1].tobytes() * 10)
    for name in ("stack", "motion"):
        with pytest.raises(InputError, match="series of pictures"):
            probe(tmp_path / name)


def test_the_size_limit_holds(tmp_path):
    PHOTO.save(tmp_path / "file", "PNG")
    with pytest.raises(InputError, match="limit is 300"):
        probe(tmp_path / "file", VideoLimits(max_side=300))
