"""Following every person in view, each under a number that stays theirs."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from engine.face.detector import tiles
from engine.face.eyelids import EyeCache
from engine.face.faces import FacesInFrame
from engine.face.finder import MAX_FACES, Detection, FaceFinder, Orientation
from engine.face.following import Samples
from engine.face.glimpses import LidWatcher
from engine.face.picture import Picture, Region
from engine.face.reader import BATCH_SIZE, FaceReader
from engine.face.state import Track
from engine.face.tracker import SWEEP_EVERY
from engine.types import Progress, ignore_progress
from engine.video.ahead import read_ahead
from engine.video.frames import Frames

_TILES_EVERY = 10  # frames between searches for small faces
_JUMP, _STRANGER = 1.0, 100.0  # added to the difference in appearance, which is about 0.1 to 0.5


class MultiTracker:
    """Takes frames in order. People are numbered from the left, and then as they come.

    Attributes:
        tracks: everyone seen so far, by number.
    """

    def __init__(self, finder: FaceFinder) -> None:
        self.tracks: list[Track] = []
        self._finder = finder
        self._frames = 0

    def locate(self, picture: Picture) -> dict[int, Detection]:
        """The faces in the next frame, by their people's numbers."""
        faces = self._faces(picture)
        self._frames += 1
        costs = np.array([[_cost(track, face) for track in self.tracks] for face in faces])
        costs = costs.reshape(len(faces), len(self.tracks))
        pairs = zip(*linear_sum_assignment(costs), strict=True)
        numbers = {int(i): int(number) for i, number in pairs if costs[i, number] < _STRANGER}
        nobody_missing = len(numbers) == len(self.tracks)
        for track in self.tracks:
            track.present = False
        found = {}
        for i, face in enumerate(faces):
            if i in numbers:
                track = self.tracks[numbers[i]]
                found[numbers[i]] = replace(
                    face, covered=face.covered or face.mouth.hides(track.mouth)
                )
                track.update(found[numbers[i]])
            # A turned or covered face looks like nobody, and may be that of someone who is missing.
            elif face.usable or (face.clear and nobody_missing):
                found[len(self.tracks)] = face
                self.tracks.append(Track.start(face))
        return found

    def _faces(self, picture: Picture) -> list[Detection]:
        if not self.tracks:
            sweep = self._frames % SWEEP_EVERY == 0
            return self._finder.first_faces(picture, sweep=sweep)
        present = [track for track in self.tracks if track.present]
        faces: list[Detection] = []
        windows = [picture.whole]
        for track in present:
            face = self._finder.look_at(picture, track.region)
            is_new = face and not any(face.region.is_near(other.region) for other in faces)
            if face and is_new and track.continues_as(face):
                faces.append(face)
            else:
                windows.append(track.region.surroundings())
        if len(faces) < len(present) or self._frames % _TILES_EVERY == 0:
            windows += tiles(picture)
        faces += self._finder.search(picture, windows, besides=[face.region for face in faces])
        return sorted(faces[:MAX_FACES], key=lambda face: face.region.x)


def _cost(track: Track, face: Detection) -> float:
    # Allow twice the usual step: a jolt of the camera must not give someone a new number.
    halfway = Region(*np.mean([track.region, face.region], axis=0).tolist())
    if track.continues_as(face) or replace(track, region=halfway).continues_as(face):
        return track.difference_from(face)
    return track.difference_from(face) + _JUMP if track.looks_like(face) else _STRANGER


class EveryoneReader(FaceReader):
    """Reads all people. Of the attributes, those about the file are set, and `tracks`."""

    def batches_by_person(
        self, progress: Progress = ignore_progress
    ) -> Iterator[tuple[int, FacesInFrame]]:
        """Each person's faces in order, with their number."""
        finder = FaceFinder(self._weights)
        orientation, tracker = Orientation(finder), MultiTracker(finder)
        lids = LidWatcher(self._weights, orientation)
        eyes: dict[int, EyeCache] = defaultdict(dict)
        waiting: dict[int, list[FacesInFrame]] = defaultdict(list)

        def batches() -> Iterator[tuple[int, FacesInFrame]]:
            for number in list(waiting):
                yield number, FacesInFrame.concatenate(waiting.pop(number))

        with (
            Frames(self._path, self._limits) as frames,
            closing(read_ahead((samples := Samples(frames, self._rate)).until(None))) as images,
            closing(
                read_ahead((t, p, tracker.locate(p)) for t, p in orientation.upright(images))
            ) as seen,
        ):
            self.clock = frames.clock
            for tick, picture, faces in seen:
                progress(frames.share(self.clock.seconds[tick]))
                glimpses = samples.glimpses.pop(tick)
                for number, face in faces.items():
                    measured = finder.measure(picture, face, tick, eyes[number])
                    waiting[number].append(measured)
                    self.between[number].add(tick, lids.openings(picture, face, measured, glimpses))
                if sum(map(len, waiting.values())) >= BATCH_SIZE:
                    yield from batches()
        yield from batches()
        self._describe(frames)
        self.turns, self.tracks = orientation.turns or 0, tracker.tracks
        progress(1.0)
