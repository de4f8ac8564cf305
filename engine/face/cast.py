"""Where `webapp.recordings.mending` still imports `LIKE_KNOWN` from."""

from engine.face.appearance import LIKE_KNOWN

__all__ = ["LIKE_KNOWN"]
