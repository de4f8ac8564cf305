import itertools

import pytest

from engine.video.ahead import read_ahead


def test_items_come_in_order_and_then_the_error():
    def failing():
        yield from range(10)
        raise OSError("unplugged")

    items = read_ahead(failing())
    assert list(itertools.islice(items, 10)) == list(range(10))
    with pytest.raises(OSError, match="unplugged"):
        next(items)


def test_it_stays_only_a_little_ahead():
    source = itertools.count()
    items = read_ahead(source)
    next(items)
    items.close()
    assert next(source) < 5
