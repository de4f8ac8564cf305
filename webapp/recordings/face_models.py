"""Where this installation keeps the face models."""

import sys
from collections.abc import Callable
from pathlib import Path

from engine.face.weights import FaceWeights, default_folder, ensure_weights
from webapp.settings import Settings


def models_folder(settings: Settings) -> Path:
    return settings.models_dir or default_folder()


def face_weights(
    settings: Settings, on_download: Callable[[], object] = lambda: None
) -> FaceWeights:
    """If they must be downloaded first, standard error says so."""

    def announce(message: str) -> None:
        print(message, file=sys.stderr)
        on_download()

    return ensure_weights(models_folder(settings), announce=announce)
