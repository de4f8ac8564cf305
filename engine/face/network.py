"""Running a TensorFlow Lite model, with LiteRT or else OpenCV."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from engine.face.tflite import with_outputs
from engine.types import FloatArray, ImageArray

_STANDARD_ERROR = 2
_loading, _banner_muted = threading.Lock(), threading.Event()


class Network(Protocol):
    """Takes one (side, side, 3) float32 RGB image, and gives the named outputs, flattened.

    An output may be an inner layer, whose channels then come last.
    """

    def __call__(self, image: FloatArray) -> list[FloatArray]: ...


def network_input(window: ImageArray) -> FloatArray:
    """Convert a BGR window to float32 RGB between 0 and 1."""
    return np.multiply(cv2.cvtColor(window, cv2.COLOR_BGR2RGB), 1 / 255, dtype=np.float32)


@cache
def load_network(path: Path, outputs: tuple[str, ...]) -> Network:
    """Return a network that any thread may call. Loading costs as much as ten calls."""
    return SharedNetwork(partial(runtime(), path, outputs))


def runtime() -> Callable[[Path, Sequence[str]], Network]:
    """Return the network class to use: LiteRT's if installed, or OpenCV's at half the speed."""
    return LiteRTNetwork if find_spec("ai_edge_litert") else OpenCVNetwork


class SharedNetwork:
    """Lends each call an idle copy of a network, since a copy serves one thread at a time."""

    def __init__(self, load: Callable[[], Network]) -> None:
        self._load, self._idle = load, deque([load()])

    def __call__(self, image: FloatArray) -> list[FloatArray]:
        try:
            network = self._idle.pop()
        except IndexError:
            network = self._load()
        outputs = network(image)
        self._idle.append(network)
        return outputs


class LiteRTNetwork:
    def __init__(self, path: Path, outputs: Sequence[str]) -> None:
        from ai_edge_litert.interpreter import Interpreter

        model = with_outputs(path.read_bytes(), outputs)
        self._interpreter = Interpreter(model_content=model, num_threads=1)
        with _mute_first_banner():
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        indices = {out["name"]: out["index"] for out in self._interpreter.get_output_details()}
        self._outputs = [indices[name] for name in outputs]

    def __call__(self, image: FloatArray) -> list[FloatArray]:
        self._interpreter.set_tensor(self._input, image[np.newaxis])
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index).ravel() for index in self._outputs]


class OpenCVNetwork:
    def __init__(self, path: Path, outputs: Sequence[str]) -> None:
        model = with_outputs(path.read_bytes(), outputs)
        self._net = cv2.dnn.readNetFromTFLite(np.frombuffer(model, np.uint8))
        self._outputs = list(outputs)

    def __call__(self, image: FloatArray) -> list[FloatArray]:
        self._net.setInput(np.ascontiguousarray(image.transpose(2, 0, 1)[np.newaxis]))
        outputs = self._net.forward(self._outputs)
        outputs = [out.transpose(0, 2, 3, 1) if out.ndim == 4 else out for out in outputs]
        return [np.array(out, np.float32).ravel() for out in outputs]


@contextmanager
def _mute_first_banner() -> Iterator[None]:
    """Silence the banner that LiteRT prints once per process, and has no switch for."""
    with _loading:
        if _banner_muted.is_set():
            yield
            return
        original = os.dup(_STANDARD_ERROR)
        try:
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), _STANDARD_ERROR)
            yield
        finally:
            os.dup2(original, _STANDARD_ERROR)
            os.close(original)
        _banner_muted.set()
