"""The library's error for bad input, which is the engine's."""

from engine.errors import InputError

__all__ = ["InputError"]
