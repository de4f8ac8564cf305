"""The errors whose messages are shown to the researcher."""


class InputError(Exception):
    """The input cannot be used. The message names the cause and, where it can, the remedy."""


class SetupError(InputError):
    """The machine lacks something, and the same input may work once it has it."""
