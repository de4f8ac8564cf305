"""Where this installation keeps the face models."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from engine.face.weights import FaceWeights, default_folder, ensure_weights
from webapp.settings import Settings


def models_folder(settings: Settings) -> Path:
    return settings.models_dir or default_folder()


def face_weights(settings: Settings, announce: Callable[[str], Any]) -> FaceWeights:
    """`announce` is told if they must be downloaded first."""
    return ensure_weights(models_folder(settings), announce=announce)
