"""Read-outs that were each learnt without a third of the people."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

from engine.measures.action_units import ReadOut, default_read_out
from learning.data import data_folder, people_in
from learning.read_out import learn

FOLDS = 3


def fold_of(person: str) -> int:
    synthetic = [each.name for each in people_in(data_folder() / "lifelike")]
    return (synthetic.index(person) if person in synthetic else zlib.crc32(person.encode())) % FOLDS


@cache
def without_fold(number: int) -> ReadOut:
    return learn(data_folder(), lambda person: fold_of(person) != number)


@contextmanager
def as_a_stranger(person: str) -> Iterator[None]:
    """Make the whole library use a read-out that has not seen the person, within this context."""
    with patch.object(ReadOut, "from_arrays", return_value=without_fold(fold_of(person))):
        default_read_out.cache_clear()
        try:
            yield
        finally:
            default_read_out.cache_clear()
