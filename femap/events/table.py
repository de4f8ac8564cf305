"""`Events`: what a table says was shown when, and to whom."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

from engine.errors import InputError
from engine.video.ticks import RATE
from femap.events.formats import LOGS, SCOPE, Choice, Sheet
from femap.events.placement import Event, Placement, place, rows_named
from femap.events.rows import RowReader, about_row, further_name
from femap.events.scopes import (
    ENTITIES,
    Matcher,
    RecordingInfo,
    Scope,
    TimeBase,
    label_in,
    spellings,
    subject_of,
    visit_of,
)
from femap.names import first_few, name_key, path_parts, speller
from femap.spreadsheets import header_key
from femap.times import check_end, is_far_past

if TYPE_CHECKING:
    import pandas as pd

_BIDS = {"subject": "sub", "visit": "ses"}
_Names = dict[str, dict[str, str]]
"""The known subjects and visits, each by its key."""
_FOLDERS = 3  # above a table, as in p01/visit1/logs, that may name its subject


@dataclass(frozen=True)
class Events:
    """The events of one table or of several. `narrowed` ties a table to a study's recordings.

    Attributes:
        path: of the table's file, as far as it is known.
        whom: the subject, visit and so on that the file's name, its folder or the user limited it
            to, by field of `Scope`.
        unsure: the headers of columns that may describe the stimuli and not whom a row is for, by
            field of `Scope`.
        is_plain: made by hand, rather than by a program.
        has_unit: False if seconds were assumed.
    """

    rows: Sequence[Event]
    notes: Sequence[str] = ()
    path: tuple[str, ...] = ("",)
    whom: Mapping[str, str] = field(default_factory=dict)
    unsure: Mapping[str, str] = field(default_factory=dict)
    is_plain: bool = False
    has_unit: bool = True

    @classmethod
    def read(cls, sheet: Sheet, choice: Choice, path: str = "") -> Self:
        reader = RowReader(sheet, choice)
        rows = reader.events()
        unsure: dict[str, str] = {
            role: sheet.header[reader.places[role][0]]
            for role in ("group", "visit", "recording")
            if role in reader.places and not choice.columns_for(role)
        }
        unsure = {role: name for role, name in unsure.items() if _is_unsure(rows, role, name)}
        if sheet.format in LOGS and len({row.scope.subject for row in rows}) == 1:
            unsure["subject"] = ""  # a stimulus program has its own number for the participant
        parts = path_parts(path) or ("",)
        return cls(rows, reader.notes, parts, {}, unsure, reader.is_plain, reader.has_unit)

    @classmethod
    def join(cls, tables: Iterable[Self]) -> Self:
        """Put tables together. A stimulus takes the spelling that it first had."""
        spell = cache(speller(()))
        return cls([r._replace(stimulus=spell(r.stimulus)) for table in tables for r in table.rows])

    @cached_property
    def by_scope(self) -> dict[Scope, list[Event]]:
        found = defaultdict(list)
        for row in self.rows:
            found[row.scope].append(row)
        return dict(found)

    @property
    def narrowed_to(self) -> str:
        return ", ".join(f"{what} {self.whom[what]}" for what in SCOPE if self.whom.get(what))

    def of(self, recording: RecordingInfo, matcher: Matcher) -> list[Placement]:
        """Return a recording's events in order of time. The `matcher` knows their scopes."""
        fits = matcher.fit(recording)
        return place(chain(*(self.by_scope.get(scope, ()) for scope in fits)), fits, recording)

    def named_in_file(self) -> dict[str, str]:
        """Return, by scope's field, what the BIDS entities in the file's name say."""
        name = self.path[-1]
        for entity in _BIDS.values():
            if len(set(re.findall(rf"(?<![^\W_]){entity}-([^\W_]+)", name_key(name)))) > 1:
                raise InputError(f"The file's name has “{entity}-” twice. Rename it.")
        named = {what: f"{e}-{label}" for what, e in _BIDS.items() if (label := label_in(name, e))}
        parts = [f"{e}-{label_in(name, e)}" for e in ENTITIES if f"{e}-" in name_key(name)]
        parts = [part for part in parts if not part.endswith("-")]
        return named | ({"entities": "_".join(parts)} if parts else {})

    def narrowed(self, known: Sequence[RecordingInfo], **whom: str) -> Self:
        """Return the table as it applies among the `known` recordings.

        It is narrowed to `whom`, by scope's field, or else by the names of its file and folders.
        """
        said = self.named_in_file() | {what: name for what, name in whom.items() if name}
        names, notes = _names_by_key(known), list(self.notes)
        table = self._by_observation(names)
        whom = {k: _spelt(v, k, names) for k, v in (table._in_path(names) | said).items()}
        for role, header in self.unsure.items():
            if not self._names_nobody(role, known, whom):
                continue
            table = table._without_filter(role)
            if role not in whom and (role != "visit" or len(names["visit"]) > 1):
                notes.append(
                    f"“{header}” names no {role} here, so it is a further column, and does not "
                    f"narrow the table. If it should, give it the role {role}."
                )
        table = replace(table, whom=whom, unsure={})
        scopes = {scope: table._within(scope, names) for scope in table.by_scope}
        if not any(scopes.values()):
            raise InputError(f"No row of that table is about {table.narrowed_to}.")
        if others := [row.number for row in table.rows if not scopes[row.scope]]:
            notes.append(f"{rows_named(others)}: left out for not being about {table.narrowed_to}.")
        for old, new in scopes.items():
            if not (new and new.clock == TimeBase.VIDEO and new.recording):
                continue
            owners = {subject_of(each) for each in _getting(new, known)}
            # Name the subject, in case another later adds a recording of the same name.
            if len(owners) == 1:
                scopes[old] = new._replace(subject=new.subject or owners.pop())
            elif not owners and table._is_one_video and "subject" in said:
                scopes[old] = new._replace(recording="")
                notes.append(
                    f"It was coded on “{path_parts(new.recording)[-1]}”, which is none of "
                    f"{whom['subject']}'s recordings, so it is for all of them."
                )
        return replace(table.rescoped(scopes.__getitem__), notes=notes)

    def _within(self, scope: Scope, names: _Names) -> Scope | None:
        """Return what both a scope and `whom` cover, or None if that is nothing."""
        for what, name in self.whom.items():
            if not (own := getattr(scope, what)):
                continue
            if what == "recording":
                if not (self._is_one_video or _is_same_file(own, name)):
                    return None
            elif name_key(_spelt(own, what, names)) != name_key(name):
                return None
        scope = scope._replace(**self.whom)
        return scope._replace(subject=name_key(_spelt(scope.subject, "subject", names)))

    def only_for(self, recording: RecordingInfo, siblings: Sequence[RecordingInfo]) -> Self:
        """Return the rows about one of a subject's recordings, tied to that recording's id."""
        own = recording._replace(is_for_trials=True)
        known = [own, *(each for each in siblings if each.id != own.id)]
        whom = {"subject": own.subject, "visit": visit_of(own)}
        table = self.narrowed(known, **whom).rescoped(
            lambda scope: scope._replace(entities="", **({} if whom["visit"] else {"visit": ""}))
        )
        fits = Matcher(table.by_scope, known).fit(own)
        if unclear := [row.number for row in table.rows if fits.get(row.scope) is False]:
            raise InputError(
                f"Row {unclear[0]} may be about another recording of the same name. Import a "
                "table with only this recording's rows, and no recording column."
            )
        if not fits:
            raise InputError(f"No row of that table is about “{own.path[-1]}”.")
        tied = {
            scope: Scope(scope.subject, clock=scope.clock, recording_id=own.id) for scope in fits
        }
        whom = {"subject": own.subject, "recording": own.path[-1]}
        return replace(table.rescoped(tied.get), whom=whom, notes=self.notes)

    def rescoped(self, change: Callable[[Scope], Scope | None]) -> Self:
        """Return a copy with `change` applied to each scope. Rows that get None are dropped."""
        scopes = {scope: change(scope) for scope in self.by_scope}
        rows = [row._replace(scope=new) for row in self.rows if (new := scopes[row.scope])]
        return replace(self, rows=rows)

    def with_unit_checked(self, known: Sequence[RecordingInfo]) -> Self:
        """Return the table with its rows marked as checked, or raise if times cannot be seconds.

        Only a table whose unit was assumed is checked. A program's clock may start anywhere, so in
        its table only a duration can show a wrong unit.
        """
        if self.has_unit:
            return self
        matcher, targets = Matcher(self.by_scope, known), defaultdict(list)
        for recording in known:
            for scope in matcher.fit(recording) if recording.ticks else ():
                targets[scope].append((recording.ticks or 0, recording.offset))
        longest = max((ticks for each in targets.values() for ticks, _ in each), default=0)
        for scope, each in targets.items():
            ticks, offset = max(each, key=lambda target: 2 * target[0] - RATE * target[1])
            for row in (row for row in self.by_scope[scope] if row.duration):
                with about_row(row.number):
                    self._check_unit(row, row.ticks(offset), ticks, longest)
        return replace(self, rows=[r._replace(is_checked=r.scope in targets) for r in self.rows])

    def _check_unit(self, row: Event, span: tuple[int, int], ticks: int, longest: int) -> None:
        start, end = span
        try:
            # A row that starts after its own recordings end is skipped later. So hold it against
            # the longest recording, and refuse it only if it is far past that.
            if self.is_plain:
                check_end(end, ticks if start < ticks else longest)
        except InputError as error:
            raise InputError(f"{error} With the unit chosen, a clock may start anywhere.") from None
        if is_far_past(end - start, longest):
            raise InputError(
                f"It lasts {row.duration:g} s, more than twice the {longest / RATE:.1f} s of the "
                "longest recording that the table is for. Choose the unit: seconds or milliseconds."
            )

    def to_data_frame(self) -> "pd.DataFrame":
        """Return the table of `read_events`, which reads back as the same events."""
        named = self.named_in_file()
        scopes = {
            s: s._replace(**{k: getattr(s, k) or v for k, v in named.items()})
            for s in self.by_scope
        }
        headers = {what: self.unsure.get(what) or what for what in SCOPE}
        headers |= {"entities": "bids_entities", "clock": "onset_clock"}
        headers["visit"] = "log_session" if "visit" in self.unsure else "visit"
        columns = {
            header: [getattr(scopes[row.scope], what) or None for row in self.rows]
            for what, header in headers.items()
            if any(getattr(scope, what) != getattr(Scope(), what) for scope in scopes.values())
        }
        return event_frame([(row, row.onset) for row in self.rows], columns)

    @property
    def _is_one_video(self) -> bool:
        """Whether all the events were coded on one video."""
        return [scope.clock for scope in self.by_scope] == [TimeBase.VIDEO]

    def _in_path(self, names: _Names) -> dict[str, str]:
        """Return the subject and the visit that the names of the table's file and folders give."""
        for role in {"subject", *["recording"] * (not self._is_one_video)} - self.unsure.keys():
            if any(getattr(scope, role) for scope in self.by_scope):
                return {}  # its rows say whom they are for
        *folders, name = self.path[-1 - _FOLDERS :]
        words = [word for word in re.findall(r"[^\W_]+", name.rpartition(".")[0]) if _is_code(word)]
        subjects = [each for each in (*words, *folders) if spellings(each, names["subject"], "sub")]
        # A name shaped like the known codes may be a subject who is not imported, or is left out.
        shapes = set(map(_shape, names["subject"]))
        subjects += [each for each in (*words, *folders[-2:]) if _shape(each) in shapes]
        if not subjects or len({name_key(each) for each in subjects if each in words}) > 1:
            return {}
        others = [folder for folder in folders if folder != subjects[0]]
        visits = [folder for folder in others if spellings(folder, names["visit"], "ses")]
        return {"subject": subjects[0]} | ({"visit": visits[-1]} if visits else {})

    def _by_observation(self, names: _Names) -> Self:
        """Give an observation that is named after a subject, and has no video, to that subject."""
        keys = list(map(header_key, self.rows[0].columns))
        place = next(
            (n for n, key in enumerate(keys) if key in ("observation", "observationid")), -1
        )

        def given(row: Event) -> Event:
            name, scope = str(row.further[place]), row.scope
            if (
                scope.subject
                or scope.recording not in ("", name)
                or name_key(name) not in names["subject"]
            ):
                return row
            return row._replace(scope=scope._replace(subject=name, recording=""))

        return self if place < 0 else replace(self, rows=list(map(given, self.rows)))

    def _names_nobody(
        self, role: str, known: Sequence[RecordingInfo], whom: Mapping[str, str]
    ) -> bool:
        """Return whether an `unsure` column is ruled out as saying whom its rows are for."""
        values = {getattr(scope, role) for scope in self.by_scope} - {""}
        if role == "visit":
            return role in whom or not any(visit_of(each).isdigit() for each in known)
        if role == "subject" and role not in whom:
            return False
        if role == "group" and len(values) == 1 and any(each.group for each in known):
            return False
        shapes = {_shape(each.path[-1]) for each in known if each.is_for_trials}
        if role == "recording" and (not shapes or shapes & set(map(_shape, values))):
            return False
        scopes = [Scope()._replace(**{role: value}) for value in values]
        matcher = Matcher(scopes, anyone := [r._replace(is_for_trials=True) for r in known])
        return not any(map(matcher.fit, anyone))

    def _without_filter(self, role: str) -> Self:
        table = self
        if header := "Session" if role == "visit" else self.unsure[role]:
            columns = (*self.rows[0].columns, further_name(header, self.rows[0].columns))
            rows = [
                row._replace(
                    columns=columns, further=[*row.further, getattr(row.scope, role) or None]
                )
                for row in self.rows
            ]
            table = replace(self, rows=rows)
        return table.rescoped(lambda scope: scope._replace(**{role: ""}))


def _is_unsure(rows: Sequence[Event], role: str, header: str) -> bool:
    """Return whether a column could describe one sitting's stimuli, whatever its header says."""
    values = {getattr(row.scope, role) for row in rows}
    if values == {""}:
        return False
    if role == "visit":
        return header_key(header).endswith("session") and len(values) == 1
    if role == "recording" and (header_key(header) == "recording" or len(values) == 1):
        return False
    ends: dict[tuple[str, str], tuple[float, str]] = {}
    for row in sorted(rows, key=lambda row: row.onset):  # nobody sees two stimuli at once
        value, sitting = getattr(row.scope, role), (row.scope.subject, row.scope.visit)
        end, other = ends.get(sitting, (row.onset, value))
        if row.onset < end - 0.05 and other != value:
            return False
        ends[sitting] = max((end, other), (row.onset + max(row.duration or 0, 0.1), value))
    return True


def _getting(scope: Scope, known: Sequence[RecordingInfo]) -> list[RecordingInfo]:
    matcher = Matcher([scope], known)
    return [recording for recording in known if matcher.fit(recording)]


def _is_same_file(*paths: str) -> bool:
    a, b = (name_key("".join(path_parts(path)[-1:])) for path in paths)
    return a in (b, b.rpartition(".")[0]) or b == a.rpartition(".")[0]


def _is_code(word: str) -> bool:
    """Return whether a word is too particular to be in a file's name by chance."""
    return not word.isdigit() and (len(word) > 2 or not word.isalpha())


def _shape(name: str) -> str:
    """Return a name's pattern: the same for p01 and p12, and for two numbers of one length."""
    return "#" * len(name) if name.isdigit() else re.sub(r"\d+", "#", name_key(name))


def _spelt(name: str, what: str, names: _Names) -> str:
    """Return a subject or a visit as the study spells it, and anything else as it is."""
    found = spellings(name, names[what], _BIDS[what]) if name and what in names else []
    return names[what][found[0]] if len(found) == 1 else name


def _names_by_key(known: Sequence[RecordingInfo]) -> _Names:
    return {
        "subject": {key: r.subject or key for r in known if (key := subject_of(r))},
        "visit": {key: r.visit or key for r in known if (key := visit_of(r))},
    }


def check_known(events: Events, known: Sequence[RecordingInfo], **whom: str) -> None:
    """Raise unless `whom`, or else the file's name, names a known subject, visit and recording."""
    for what, keys in _names_by_key(known).items():
        given, label = name_key(whom.get(what)), events.named_in_file().get(what)
        if given and given not in keys:
            raise InputError(f"The study has no {what} “{whom[what]}”.")
        if not label or (what == "visit" and not given and whom.get("recording")):
            continue
        found = spellings(label, keys, _BIDS[what])
        says, listed = f"The file's name has “{label}”", [keys[key] for key in found]
        if given and found and given not in found:
            raise InputError(f"{says}, which is the {what} {listed[0]}, not {keys[given]}.")
        if not given and len(found) != 1:
            fault = f"could be {' or '.join(listed)}" if found else f"is no {what} here"
            raise InputError(
                f"{says}, which {fault}. Rename the file, or say which {what} it is for. There "
                f"are: {first_few(list(keys.values())) or 'none yet'}."
            )
    subject, name = whom.get("subject", ""), whom.get("recording", "")
    if name and not _getting(Scope(subject, recording=name), known):
        raise InputError(f"{subject or 'The study'} has no recording for analysis called “{name}”.")


def trial_events(placements: Iterable[Placement]) -> "pd.DataFrame":
    """Return a recording's trials on its own clock. Those that several tables give count once."""
    once: dict[tuple[float, float | None, str], Event] = {}
    for event, onset, *_ in (each for each in placements if each.is_trial):
        if first := once.get(key := (onset, event.duration, event.stimulus)):
            columns, further = [*first.columns, *event.columns], [*first.further, *event.further]
            event = event._replace(columns=columns, further=further)
        once[key] = event
    in_order = sorted(once, key=lambda key: (key[0], key[2], key[1] or 0))
    return event_frame([(once[key], key[0]) for key in in_order], {})


def event_frame(
    events: Sequence[tuple[Event, float]], columns: Mapping[str, Any]
) -> "pd.DataFrame":
    """Return events, each with its onset, as a table with `columns` and their further ones."""
    import pandas as pd

    further: dict[str, list[Any]] = defaultdict(lambda: [None] * len(events))
    for index, (event, _) in enumerate(events):
        for name, value in zip(event.columns, event.further, strict=True):
            further[name][index] = value
    own = {
        "onset_s": pd.Series([onset for _, onset in events], dtype=float),
        "duration_s": pd.Series([event.duration for event, _ in events], dtype=float),
        "stimulus": pd.Series([event.stimulus for event, _ in events], dtype=str),
    }
    return pd.DataFrame({**own, **columns, **further})
