"""Whom an event is for, and the one rule that matches that to recordings."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from femap.names import name_key, path_parts

ENTITIES = ("task", "run")
"""The parts of a BIDS file's name, besides `sub-` and `ses-`, that tie it to a video."""

_key = lru_cache(maxsize=8192)(name_key)


class TimeBase(StrEnum):
    """The clock that an event's onset is on."""

    LOG = "log"  # its own, which a recording's offset ties to the video
    VIDEO = "video"  # a player's, which starts with the file's sound or picture
    FRAMES = "frames"  # that of `time_s`, which starts with the picture


class Scope(NamedTuple):
    """Whom an event is for, and on which clock. An empty field matches every recording."""

    subject: str = ""
    group: str = ""
    visit: str = ""
    recording: str = ""  # a name, or a path
    entities: str = ""  # such as task-film_run-1
    clock: str = TimeBase.LOG
    recording_id: str | None = None  # if set, nothing else narrows it


class RecordingInfo(NamedTuple):
    """The facts about a recording that decide which events it gets, and when."""

    id: str
    subject: str
    group: str
    visit: str
    path: tuple[str, ...]  # its folders, as far as they are known, and its name
    ticks: int | None = None  # None until it has been read
    offset: float = 0
    lead_in: float = 0
    checksum: str = ""
    is_for_trials: bool = True  # if False, it gets only the events that have its id
    omitted: tuple[str, ...] = ()  # the ids of events that a person took off it


def label_in(name: str, entity: str) -> str:
    """Return the label of a BIDS entity in a file's name, or "". `Run_02` gives "2"."""
    pattern = r"run[-_ ]?0*(\d+)" if entity == "run" else rf"{entity}-([^\W_]+)"
    found = re.search(rf"(?<![^\W_]){pattern}", _key(name))
    return found[1] if found else ""


def spellings(name: str, known: Collection[str], entity: str) -> list[str]:
    """Return those of the `known` keys that a subject's or a visit's name may stand for.

    A BIDS label has only letters and digits, and spreadsheets drop the zero of visit 02.
    """
    if (key := _key(name)) in known:
        return [key]
    prefix, found = f"{entity}-", list[str]()
    forms: list[Callable[[str], str]] = [lambda text: text.removeprefix(prefix)]
    if key.startswith(prefix):
        forms.append(lambda text: re.sub(r"[\W_]+", "", text.removeprefix(prefix)))
    if entity == "ses":
        forms.append(lambda text: text.removeprefix(prefix).lstrip("0"))
    for form in forms:
        found = found or [each for each in known if form(each) == form(key)]
    number = key.removeprefix(prefix).lstrip("0")  # as pandas reads the subject 01
    return found or [number] * (number.isdigit() and number in known)


def subject_of(recording: RecordingInfo) -> str:
    return _key(recording.subject) or label_in(recording.path[-1], "sub")


def visit_of(recording: RecordingInfo) -> str:
    return _key(recording.visit) or label_in(recording.path[-1], "ses")


@lru_cache(maxsize=8192)
def _path(path: str) -> tuple[str, ...]:
    return tuple(map(name_key, path_parts(path))) or ("",)


def _stem(name: str) -> str:
    return name.rpartition(".")[0] or name


class Matcher:
    """Matches scopes to a study's recordings, taking the other recordings into account."""

    def __init__(self, scopes: Iterable[Scope], recordings: Sequence[RecordingInfo]) -> None:
        self._of_subject: dict[str, list[RecordingInfo]] = defaultdict(list)
        for recording in recordings:
            if recording.is_for_trials:
                self._of_subject[subject_of(recording)].append(recording)
        self._subjects, visits = set(map(subject_of, recordings)), set(map(visit_of, recordings))
        self._visits = {"": visits}
        # Index each scope by the narrowest thing that it names, so that no recording has to look at
        # them all.
        self._index: dict[tuple[str, str], list[Scope]] = defaultdict(list)
        for scope in dict.fromkeys(scopes):
            if scope.visit not in self._visits:
                self._visits[scope.visit] = set(spellings(scope.visit, visits, "ses"))
            if scope.recording_id:
                self._index["id", scope.recording_id].append(scope)
            elif not scope.subject:
                self._index["name", _stem(_path(scope.recording)[-1])].append(scope)
            elif len(found := spellings(scope.subject, self._subjects, "sub")) == 1:
                self._index["subject", found[0]].append(scope)

    def fit(self, recording: RecordingInfo) -> dict[Scope, bool]:
        """Return the scopes that a recording gets, each with whether the match is certain."""
        fits = dict.fromkeys(self._index.get(("id", recording.id), ()), True)
        if not recording.is_for_trials:
            return fits
        stem = _stem(_key(recording.path[-1]))
        keys = [("subject", subject_of(recording)), *(("name", n) for n in ("", stem, _stem(stem)))]
        scopes = [s for key in dict.fromkeys(keys) for s in self._index.get(key, ())]
        scopes = [scope for scope in scopes if self._covers(scope, recording)]
        by_entities = self._by_entities(recording, scopes)
        by_folders = self._by_folders(recording, by_entities)
        return fits | {scope: is_sure and by_entities[scope] for scope, is_sure in by_folders}

    def _covers(self, scope: Scope, recording: RecordingInfo) -> bool:
        """Return whether nothing rules out a match. The subject is assumed to be right."""
        if _key(scope.group) not in ("", _key(recording.group)):
            return False
        if visit_of(recording) not in self._visits[scope.visit]:
            return False
        name, wanted = _key(recording.path[-1]), _path(scope.recording)[-1]
        # What was coded may be a converted copy, or the sound alone.
        is_copy = scope.clock == TimeBase.VIDEO and _stem(wanted) == _stem(name)
        if not (wanted in ("", name, _stem(name)) or is_copy):
            return False
        return False not in _entities_agree(scope, recording)

    def _by_entities(self, recording: RecordingInfo, scopes: list[Scope]) -> dict[Scope, bool]:
        """Filter scopes by BIDS task and run, even where the video's name has neither.

        Each scope that is kept comes with whether the match is certain.
        """

        def closeness(scope: Scope, of: RecordingInfo) -> int:
            return _entities_agree(scope, of).count(True) if self._covers(scope, of) else -1

        best = max((closeness(scope, recording) for scope in scopes), default=0)
        siblings = [r for r in self._of_subject[subject_of(recording)] if r.id != recording.id]
        fits, open_ = {}, {}
        for scope in scopes:
            if None not in _entities_agree(scope, recording) or scope.recording:
                fits[scope] = True
            elif closeness(scope, recording) == best:
                rival = max((closeness(scope, other) for other in siblings), default=-1)
                if rival <= best:  # a task may have several videos, but a run is one of them
                    open_[scope] = rival < best or not label_in(scope.entities, "run")
        is_alone = len({scope.entities for scope in open_}) == 1
        return fits | {scope: is_sure and is_alone for scope, is_sure in open_.items()}

    def _by_folders(
        self, recording: RecordingInfo, scopes: Iterable[Scope]
    ) -> Iterator[tuple[Scope, bool]]:
        """Yield the scopes whose folders fit the recording, each with whether that is certain.

        A typed path must agree with the recording's as far back as both go. That of a coded video
        is from the coder's machine, so it goes to the recording that it resembles most.
        """
        loose = {}
        for scope in scopes:
            folders, is_coded = _path(scope.recording)[:-1], scope.clock == TimeBase.VIDEO
            if scope.recording and (is_coded or (folders and not recording.path[1:])):
                loose[scope] = self._resemblance(scope, recording)
            elif _agreeing(folders, recording) == min(len(folders), len(recording.path) - 1):
                yield scope, True
        best = max([0, *loose.values()])
        closest = [scope for scope in loose if loose[scope] == best]
        has_one_folder = len({_path(s.recording)[-2:-1] for s in closest} - {()}) < 2
        for scope in closest:
            is_anyones = scope.clock == TimeBase.VIDEO and not scope.subject
            owners = self._of_subject if is_anyones else [subject_of(recording)]
            rivals = [
                self._resemblance(scope, other)
                for owner in owners
                for other in self._of_subject[owner]
                if (other.checksum or other.id) != (recording.checksum or recording.id)
                and self._covers(scope, other)
            ]
            if (rival := max(rivals, default=-1)) <= best:
                yield scope, has_one_folder and rival < best

    def _resemblance(self, scope: Scope, recording: RecordingInfo) -> int:
        """Count a scope's folders that match a recording. Return -1 if one names someone else."""
        folders = _path(scope.recording)[:-1]
        is_theirs = subject_of(recording) in folders
        if not (is_theirs or scope.subject or self._subjects.isdisjoint(folders)):
            return -1
        return is_theirs + (visit_of(recording) in folders) + _agreeing(folders, recording)


def _agreeing(folders: Sequence[str], recording: RecordingInfo) -> int:
    """Count how many of the last folders are the same as the recording's."""
    pairs = zip(reversed(folders), reversed(recording.path[:-1]), strict=False)
    return [*(folder == _key(own) for folder, own in pairs), False].index(False)


def _entities_agree(scope: Scope, recording: RecordingInfo) -> list[bool | None]:
    """Return whether the video's name agrees with each of a scope's entities, or None if silent."""
    name, verdicts = recording.path[-1], list[bool | None]()
    for entity in ENTITIES if scope.entities else ():
        if label := label_in(scope.entities, entity):
            is_word = entity == "task" and label in re.findall(r"[^\W_]+", _key(name))
            verdicts.append(own == label if (own := label_in(name, entity)) else is_word or None)
    return verdicts
