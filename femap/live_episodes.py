"""A stream's episodes, found by analysing its latest faces as a short recording."""

from base64 import b64decode, b64encode
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.episodes import FLICKER, Episode
from engine.errors import InputError
from engine.labels import NEUTRAL
from engine.model.analyser import MAX_COUNT, MAX_VALUE
from engine.model.faint import WINDOW, with_faint_episodes
from engine.predictions import METHODS, Predictions
from engine.video.ticks import RATE
from femap.model import Model

METHOD = "femap"
MAX_LISTED = 20
MEMORY = 2 * WINDOW
"""How many ticks of faces are kept. An episode is final once a window lies on each side."""

_FLAGS = ("unfamiliar", "eyes_shut", "obscured")


@dataclass(frozen=True)
class LiveEpisode(Episode):
    """An episode of a stream. It is `faint` if its peak read as neutral at the time."""

    faint: bool


class RecentEpisodes:
    """A stream's latest episodes, kept up to date from the subject's predictions.

    Pass another's `state` to continue from it. It may come from a client, so is validated.
    """

    def __init__(self, model: Model, state: Any = None) -> None:
        self._model = model
        intensities = ("intensities", "<f4", (len(model.labels),))
        row = [("tick", "<i4"), ("label", "<u2"), *((flag, "u1") for flag in _FLAGS), intensities]
        self._faces: NDArray[np.void] = np.empty(0, row)
        self._episodes: list[LiveEpisode] = []
        self._tick = 0
        if state is not None:
            self._restore(state)

    @property
    def state(self) -> dict[str, Any]:
        # Labels travel as numbers, since they may be renamed meanwhile.
        number = self._model.labels.index
        listed = [[number(each.label), *astuple(each)[1:]] for each in self._episodes]
        faces = b64encode(self._faces.tobytes()).decode()
        return {"faces": faces, "listed": listed, "tick": self._tick}

    def step(self, tick: int, found: Predictions | None) -> None:
        """Advance to a tick, and add the predictions `found` since the last one, if any."""
        # Finding episodes takes a while, and need only be done before their faces are dropped.
        if tick // RATE != self._tick // RATE:
            self._episodes = self._up_to_date()
        self._tick, ticks = tick, self._faces["tick"]
        first = found.ticks[0] if found else tick
        self._faces = self._faces[(ticks < first) & (ticks >= tick - MEMORY)]
        if found:
            flags = (getattr(found, flag) for flag in _FLAGS)
            rows = zip(found.ticks, found.labels(METHOD), *flags, found.intensities, strict=True)
            self._faces = np.append(self._faces, np.array(list(rows), self._faces.dtype))

    def ended(self) -> list[LiveEpisode]:
        """Return the episodes that no later face can continue.

        One may change for `WINDOW` ticks after its end, as the face's noise becomes known.
        """
        return [each for each in self._up_to_date() if each.end + FLICKER <= self._tick]

    def _up_to_date(self) -> list[LiveEpisode]:
        tick, horizon = self._tick, self._tick - WINDOW
        final = [each for each in self._episodes if each.end <= horizon]
        latest = [self._whole(each, tick) for each in self._find(tick) if each.end > horizon]
        latest = [each for each in latest if not final or each.start >= final[-1].end]
        return (final + latest)[-MAX_LISTED:]

    def _find(self, tick: int) -> list[LiveEpisode]:
        """Return the episodes that an analysis of the kept faces has."""
        faces, model = self._faces, self._model
        scores = np.eye(len(model.labels), dtype=np.float32)[faces["label"]]
        as_seen = Predictions(
            ticks=faces["tick"],
            scores=np.stack([scores] * len(METHODS), axis=1),
            cells=np.zeros(len(faces), np.int32),  # no episode depends on them
            intensity=faces["intensities"].max(axis=1).clip(0, 1),
            intensities=faces["intensities"],
            **{flag: faces[flag] > 0 for flag in _FLAGS},
        )
        found = with_faint_episodes(as_seen, model.recognisers)
        episodes = model.analysis(found, range(tick - MEMORY, tick + 1)).episodes(METHOD)
        at_peaks = faces["label"][np.searchsorted(faces["tick"], [each.peak for each in episodes])]
        return [
            LiveEpisode(**vars(each), faint=model.labels[label] == NEUTRAL)
            for each, label in zip(episodes, at_peaks, strict=True)
        ]

    def _whole(self, episode: LiveEpisode, tick: int) -> LiveEpisode:
        """Give a long episode back its start and peak, which may lie before the kept faces."""
        for earlier in self._episodes:
            is_same = (
                earlier.label == episode.label and earlier.start <= episode.start < earlier.end
            )
            if is_same and earlier.start < tick - WINDOW:
                if earlier.peak < episode.start and earlier.peak_intensity > episode.peak_intensity:
                    return replace(earlier, end=episode.end)
                return replace(episode, start=earlier.start)
        return episode

    def _restore(self, state: Any) -> None:
        try:
            faces = np.frombuffer(b64decode(state["faces"], validate=True), self._faces.dtype)
            if len(faces) > MEMORY + 1 or len(state["listed"]) > MAX_LISTED:
                raise ValueError("too many")
            if (np.diff(faces["tick"].astype(int), prepend=-1) <= 0).any():
                raise ValueError("not in order")
            is_known = faces["label"] < len(self._model.labels)
            if not (is_known.all() and (np.abs(faces["intensities"]) < MAX_VALUE).all()):
                raise ValueError("values out of range")
            self._tick = state["tick"]
            if not (
                isinstance(self._tick, int)
                and faces["tick"].max(initial=0) <= self._tick < MAX_COUNT
            ):
                raise ValueError("not a tick")
            if faces["tick"].min(initial=MAX_COUNT - 1) < self._tick - MEMORY:
                raise ValueError("too old")
            self._faces, self._episodes = faces, list(map(self._episode, state["listed"]))
        except (LookupError, TypeError, ValueError) as error:
            raise InputError("The episodes so far do not fit this model. Start again.") from error

    def _episode(self, plain: Any) -> LiveEpisode:
        match plain:
            case [
                int(number),
                int(start),
                int(end),
                int(peak),
                int(intensity) | float(intensity),  # JavaScript writes 1.0 as 1
                "ok" | "unfamiliar" as status,
                bool(faint),
            ] if number >= 0 and 0 <= start <= peak < end < MAX_COUNT and 0 <= intensity <= 1:
                label = self._model.labels[number]
                return LiveEpisode(label, start, end, peak, intensity, status, faint)
        raise ValueError("not an episode")
