"""Compression of aligned faces to a quarter of their size, for storage.

What a model reads is rounded face by face, so a fresh reading can be rounded to the same values.
Portraits are only looked at, so they are stored as a video.
"""

import zlib
from collections.abc import Iterable, Sequence
from fractions import Fraction

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.face.alignment import EXPRESSION_WINDOW
from engine.face.portraits import PORTRAIT_WINDOW, decode, encode
from engine.types import FloatArray, ImageArray, IntArray

_QUALITY = 90
_STEPS_PER_PIXEL = 32
_KEY_EVERY = 20  # portraits, so that any one is quick to decode
_X264 = {
    "preset": "superfast",
    "crf": "24",
    "tune": "zerolatency",  # a packet for each picture, at once and in order
    "x264-params": f"keyint={_KEY_EVERY}:min-keyint={_KEY_EVERY}:scenecut=0",
}


def pack_images(images: ImageArray) -> list[bytes]:
    """Encode each grey aligned face as a JPEG."""
    options = [cv2.IMWRITE_JPEG_QUALITY, _QUALITY]
    return [cv2.imencode(".jpg", image, options)[1].tobytes() for image in images]


def unpack_images(jpegs: Sequence[bytes]) -> ImageArray:
    images = np.empty((len(jpegs), EXPRESSION_WINDOW.height, EXPRESSION_WINDOW.width), np.uint8)
    for image, jpeg in zip(images, jpegs, strict=True):
        image[:] = np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE))
    return images


def rounded(points: FloatArray) -> FloatArray:
    """Round points to the precision that `pack_points` stores."""
    return _steps(points).astype(np.float32) / _STEPS_PER_PIXEL


def pack_points(points: FloatArray) -> NDArray[np.uint8]:
    """Compress the meshes of consecutive faces, shape (faces, points, 3).

    It stores the changes from face to face. They are small, so with the sign moved to the lowest
    bit most high bytes are zero.
    """
    changes = np.diff(_steps(points), axis=0, prepend=np.int16(0))
    folded = ((changes << 1) ^ (changes >> 15)).astype("<i2")
    deflate = zlib.compressobj(strategy=zlib.Z_RLE)
    low_then_high = folded.view(np.uint8).reshape(-1, 2).T.tobytes()
    return np.frombuffer(deflate.compress(low_then_high) + deflate.flush(), np.uint8)


def unpack_points(packed: NDArray[np.uint8], faces: int) -> FloatArray:
    low, high = np.frombuffer(zlib.decompress(packed.data), np.uint8).reshape(2, faces, -1, 3)
    folded = low | high.astype(np.uint16) << 8
    changes = (folded >> 1 ^ -(folded & 1)).view(np.int16)
    return changes.cumsum(axis=0, dtype=np.int16).astype(np.float32) / _STEPS_PER_PIXEL


def _steps(points: FloatArray) -> NDArray[np.int16]:
    return np.rint(points * _STEPS_PER_PIXEL).clip(-(2**15), 2**15 - 1).astype(np.int16)


def pack_portraits(jpegs: Iterable[bytes]) -> list[bytes]:
    """Encode JPEG portraits as H.264, with one packet for each."""
    import av

    encoder = av.VideoCodecContext.create("libx264", "w")
    encoder.width, encoder.height = PORTRAIT_WINDOW.width, PORTRAIT_WINDOW.height
    encoder.pix_fmt, encoder.time_base, encoder.framerate = "yuv420p", Fraction(1, 25), Fraction(25)
    encoder.options, encoder.thread_count = _X264, 1
    packets = []
    for number, jpeg in enumerate(jpegs):
        planes = np.asarray(cv2.cvtColor(decode(jpeg), cv2.COLOR_BGR2YUV_I420), np.uint8)
        frame = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
        frame.pts = number
        (packet,) = encoder.encode(frame)
        packets.append(bytes(packet))
    return packets


def unpack_portraits(packets: Sequence[bytes], places: IntArray) -> list[bytes]:
    """Decode the portraits at the ascending indices `places`, and return them as JPEGs."""
    import av

    decoder, jpegs, done = av.VideoCodecContext.create("h264", "r"), [], 0
    decoder.thread_count = 1
    for place in places.tolist():
        for packet in packets[max(done, place - place % _KEY_EVERY) : place + 1]:
            (frame,) = decoder.decode(av.Packet(packet))
        done, picture = place + 1, cv2.cvtColor(frame.to_ndarray(), cv2.COLOR_YUV2BGR_I420)
        jpegs.append(encode(np.asarray(picture, np.uint8)))
    return jpegs
