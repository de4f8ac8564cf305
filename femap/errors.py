"""`InputError`, the exception for bad input. The engine defines it."""

from engine.errors import InputError

__all__ = ["InputError"]
