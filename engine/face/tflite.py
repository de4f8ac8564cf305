"""Exposing the inner layers of a TensorFlow Lite model, since runtimes keep only its outputs."""

import struct
from collections.abc import Sequence

# The numbers of these fields in TensorFlow Lite's schema.
_MODEL_GRAPHS = 2
_GRAPH_TENSORS, _GRAPH_OUTPUTS = 0, 2
_TENSOR_NAME = 3


def with_outputs(model: bytes, names: Sequence[str]) -> bytes:
    """Return a copy of a model that also outputs the named tensors."""

    def number(place: int, kind: str = "<I") -> int:
        return struct.unpack_from(kind, model, place)[0]

    def follow(place: int) -> int:
        return place + number(place)

    def field(table: int, index: int) -> int:
        return table + number(table - number(table, "<i") + 4 + 2 * index, "<H")

    def items(place: int, size: int = 4) -> range:
        start = follow(place) + 4
        return range(start, start + size * number(start - 4), size)

    graph = follow(items(field(follow(0), _MODEL_GRAPHS))[0])
    letters = [
        items(field(follow(t), _TENSOR_NAME), 1) for t in items(field(graph, _GRAPH_TENSORS))
    ]
    tensors = [model[name.start : name.stop].decode() for name in letters]
    place = field(graph, _GRAPH_OUTPUTS)
    outputs = list(dict.fromkeys([*map(number, items(place)), *map(tensors.index, names)]))
    # A model is a FlatBuffer, whose offsets point forwards, so the new list goes at its end.
    changed = bytearray(model) + bytes(-len(model) % 4)
    struct.pack_into("<I", changed, place, len(changed) - place)
    return bytes(changed) + struct.pack(f"<I{len(outputs)}i", len(outputs), *outputs)
