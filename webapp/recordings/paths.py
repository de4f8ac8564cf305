"""Telling apart files of the same name, by the folders that they came from."""

from collections import defaultdict
from collections.abc import Sequence

from webapp.names import name_key
from webapp.recordings.models import Recording
from webapp.recordings.service import recordings_of
from webapp.subjects.cache import until_changed
from webapp.subjects.models import Subject


def path_parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in path.replace("\\", "/").split("/") if part.strip("."))


def source_path(recording: Recording) -> tuple[str, ...]:
    return (*path_parts(recording.source_folder), recording.name)


def shortest_names(paths: Sequence[tuple[str, ...]]) -> list[str]:
    """Each file's name, with as few folders in front as tell it from the others."""
    keys = [tuple(map(name_key, path)) for path in paths]
    namesakes = defaultdict(set)
    for key in keys:
        namesakes[key[-1]].add(key)
    names = []
    for path, key in zip(paths, keys, strict=True):
        others, depth = namesakes[key[-1]] - {key}, 1
        while depth < len(key) and any(other[-depth:] == key[-depth:] for other in others):
            depth += 1
        names.append("/".join(path[-depth:]))
    return names


def recording_names(subject: Subject) -> dict[str, str]:
    """What tables and pages call each of a subject's recordings, by its id."""
    recordings = recordings_of(subject)
    names = shortest_names([source_path(recording) for recording in recordings])
    return {recording.id: name for recording, name in zip(recordings, names, strict=True)}


_cached_names = until_changed(recording_names)


def name_of(recording: Recording) -> str:
    return _cached_names(recording.subject).get(recording.id, recording.name)
