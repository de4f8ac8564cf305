"""Forms that someone else may have saved since they were opened."""

from collections.abc import Mapping

from engine.errors import InputError


def merged(form: Mapping[str, str], stored: Mapping[str, object]) -> dict[str, str]:
    """The `stored` values as text, with the changes that the sender made to them.

    A form says what it showed in a `was_` field beside each of its own (the macro `was`).
    A value that both sides have changed is refused. Lock the row before reading `stored`.
    """
    values = {}
    for name, value in stored.items():
        current = "" if value is None else str(value)
        typed, shown = form.get(name, current), form.get(f"was_{name}", current)
        if typed != shown and current not in (shown, typed):
            raise InputError(
                f"Someone has changed the {name.replace('_', ' ')} to “{current}” since you opened "
                "this page, so nothing was saved. Make your change again if it still holds."
            )
        values[name] = current if typed == shown else typed
    return values
