"""Photos, which are recordings of one frame."""

import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from engine.errors import InputError
from engine.types import ImageArray

_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "PPM")
STILL_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".ppm", ".pgm"}
"""The usual suffixes of stills. Only a file's content decides whether it is read as one."""
_DEEP_MODES = ("I", "F", "I;16", "I;16B", "I;16L")
_DAMAGED = "The picture is cut off or damaged."
_SEQUENCE = (
    "The file holds a series of pictures, not one. Convert it to MP4, or save each picture apart."
)


def read_still(path: Path, max_side: int) -> ImageArray | None:
    """Return the upright picture as (height, width, 3) BGR, or None if the file is not a still."""
    if not path.is_file():
        return None
    with warnings.catch_warnings():
        # Pillow warns of sizes, which are checked here, and of odd metadata, which is not used.
        warnings.simplefilter("ignore")
        try:
            with Image.open(path, formats=_FORMATS) as image:
                check_size(image.width, image.height, max_side)
                if _is_sequence(image, path):
                    raise InputError(_SEQUENCE)
                return _to_bgr(ImageOps.exif_transpose(image))
        except (UnidentifiedImageError, PermissionError):
            return None
        except Image.DecompressionBombError as error:
            raise InputError(f"The picture is over {max_side} pixels a side.") from error
        except (OSError, SyntaxError, ValueError) as error:
            raise InputError(_DAMAGED) from error


def check_size(width: int, height: int, max_side: int) -> None:
    if max(width, height) > max_side:
        raise InputError(f"The picture is {width}×{height} pixels; the limit is {max_side} a side.")


def _is_sequence(image: Image.Image, path: Path) -> bool:
    """Return whether the file holds more pictures than a photo with a thumbnail or depth map."""
    if image.format == "JPEG":
        with path.open("rb") as file:  # bare Motion JPEG is one JPEG straight after another
            return file.read(2**24).count(b"\xff\xd9\xff\xd8\xff") > 3
    return image.format != "MPO" and getattr(image, "n_frames", 1) > 2


def _to_bgr(image: Image.Image) -> ImageArray:
    if image.mode in _DEEP_MODES:
        # Pillow would clip these to white, and lab cameras fill only 10 or 12 of the 16 bits.
        levels = np.nan_to_num(np.asarray(image, dtype=np.float32)).clip(min=0)
        image = Image.fromarray((levels * (255 / (levels.max() or 1))).astype(np.uint8))
    return np.asarray(cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR), np.uint8)
