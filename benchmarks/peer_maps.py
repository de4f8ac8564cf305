"""Time one peer's training. `benchmarks.maps` runs this in the peers' environment."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

MIN_SECONDS = 1.0

FloatArray = NDArray[np.floating]
Trainer = Callable[[int], object]


def minisom(X: FloatArray, rows: int, columns: int) -> tuple[Trainer, int]:
    """Return a function that trains for some rounds, and the presentations in one round."""
    from minisom import MiniSom

    som = MiniSom(rows, columns, X.shape[1], random_seed=0)
    return lambda steps: som.train(X, steps, random_order=True), 1


def xpysom(X: FloatArray, rows: int, columns: int) -> tuple[Trainer, int]:
    from xpysom import XPySom

    som = XPySom(rows, columns, X.shape[1], sigma=max(min(rows, columns) / 2, 1), random_seed=0)
    # It works in float32; converting here keeps a one-off cost from being scaled up.
    inputs = X.astype(np.float32)
    return lambda epochs: som.train(inputs, epochs), len(X)


def seconds_per_presentation(train: Trainer, round_size: int) -> float:
    """Time one presentation, doubling the run until it is long enough to measure."""
    rounds = 1
    while True:
        started = time.process_time()
        train(rounds)
        seconds = time.process_time() - started
        if seconds >= MIN_SECONDS:
            return seconds / (rounds * round_size)
        rounds *= 2


def main(peer: str, inputs: str, rows: str, columns: str) -> None:
    prepare = {"MiniSom": minisom, "XPySom": xpysom}[peer]
    trainer = prepare(np.load(Path(inputs)), int(rows), int(columns))
    print(json.dumps(seconds_per_presentation(*trainer)))


if __name__ == "__main__":
    main(*sys.argv[1:])
