"""Whether a face shows its expression well enough to be trained on."""

from engine.face.appearance import edge_difference
from engine.face.finder import Sighting
from engine.types import FloatArray, ImageArray

MAX_YAW = 35
MAX_PITCH = 30
_MAX_EDGE_CHANGE = 0.45


def is_usable(image: ImageArray, face: Sighting, usual: FloatArray) -> bool:
    yaw, pitch, _ = face.alignment.pose
    turned = abs(yaw) > MAX_YAW or abs(pitch) > MAX_PITCH
    return not turned and edge_difference(face.appearance, usual) < _MAX_EDGE_CHANGE
