"""A study's stored results: which of them count, and the notices that go with them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import pandas as pd
from sqlalchemy import select

from engine import archive
from engine.errors import InputError
from engine.predictions import METHODS
from femap.analysis import RECORDING, SUBJECT
from femap.columns import table
from femap.experiment import (
    CAUSES,
    Comparison,
    CourseSums,
    RecordingTrials,
    StudyPlan,
    TrialReport,
    Trials,
    apex_table,
    compare_recordings,
    in_order,
)
from femap.plotting.limits import MAX_LEVELS
from femap.recording_summary import NUMBERS
from femap.summaries import CONTEXT, Shares
from webapp.database import db
from webapp.messages import counted
from webapp.results.models import StoredResult

BATCH = 20
"""How many recordings' stored arrays are in memory at once."""

_latest_trials: dict[object, Trials] = {}


class StudyResults:
    """The results of a whole study, or of some of its recordings."""

    def __init__(self, results: Sequence[StoredResult], plan: StudyPlan) -> None:
        self.plan = plan
        unposed = [result for result in results if not result.facts["is_posed"]]
        newest = max((result.facts["generation"] or [] for result in unposed), default=[])
        # Analyses of different versions do not compare, so only the newest count.
        self.outdated = [r for r in unposed if (r.facts["generation"] or newest) != newest]
        self.results = [r for r in unposed if (r.facts["generation"] or newest) == newest]
        self.with_trials = [result for result in self.results if result.facts["trials"]]
        self.with_shares = [
            r for r in self.results if r.analysis_id and r.facts["left_out"] != "doubted"
        ]
        # Measures need no model, so its version does not matter.
        self.summarized = [
            r
            for r in unposed
            if r.facts["summary"] and r.facts["left_out"] not in ("doubted", "quality")
        ]
        # A missing analysis is due only if the study has models at all.
        has_models = any(result.analysis_id for result in self.results)
        self._due = [r for r in results if r.facts["is_due"] or (has_models and not r.analysis_id)]

    @property
    def due_notice(self) -> str | None:
        if not self._due:
            return None
        return (
            "These results are not final. Analyses or measures are missing, or come from a model "
            f"that is out of date, for {', '.join(_distinct('subject', self._due))}."
        )

    @property
    def outdated_notice(self) -> str | None:
        """The notice of recordings left out because an earlier version analysed them, or None."""
        if not self.outdated:
            return None
        return (
            f"These results lack {counted(len(self.outdated), 'recording')} of "
            f"{', '.join(_distinct('subject', self.outdated))}, which an earlier version "
            "analysed. Analyses of different versions do not compare."
        )

    @property
    def trained_on(self) -> list[StoredResult]:
        """The results that count, and whose model was trained on the same recording."""
        return [result for result in self.with_shares if result.facts["is_trained_on"]]

    def only(self, name: str, value: str) -> "StudyResults":
        """Return the results whose `name`, "subject" or "visit", has the given value."""
        return StudyResults([r for r in self.results if r.facts["names"][name] == value], self.plan)

    @property
    def subjects(self) -> list[str]:
        """The codes of the subjects who have trials."""
        return _distinct("subject", self.with_trials)

    @property
    def visits(self) -> list[str]:
        """The visits that have an analysis."""
        return in_order(_distinct("visit", self.with_shares))

    def recordings_left_out(self, cause: str) -> list[StoredResult]:
        return [result for result in self.results if result.facts["left_out"] == cause]

    @cached_property
    def sizes_by_subject(self) -> dict[str, dict[str, float]]:
        each = (result.facts for result in self.results)
        return {f["names"]["subject"]: f["apex_sizes"] for f in each if f["apex_sizes"]}

    @cached_property
    def report(self) -> TrialReport:
        def courses(measures: Sequence[str]) -> Iterator[CourseSums]:
            return (CourseSums.from_bytes(x, measures) for x in _load("courses", self.with_trials))

        trials = _trials_of(self.with_trials, self.plan.outcome)
        return TrialReport(trials, courses, self.plan, apex_table(self.sizes_by_subject.items()))

    @cached_property
    def recording_summary(self) -> pd.DataFrame:
        """The table of `femap.summarize`, with a row for each of `summarized`."""
        facts = [result.facts for result in self.summarized]
        names = [each["names"] | {"checksum": each["checksum"]} for each in facts]
        numbers = pd.DataFrame(
            [each["summary"] for each in facts], columns=[c.name for c in NUMBERS], dtype=float
        )
        return pd.concat([table([SUBJECT, RECORDING, *CONTEXT], names), numbers], axis=1)

    @cached_property
    def recording_comparisons(self) -> dict[str, Comparison]:
        """Comparisons of the summary's figures by group and by visit, where there are any."""
        summary, references = self.recording_summary, self.plan.references
        return {
            by: compare_recordings(summary, by, None, references.get(by))
            for by in ("group", "visit")
            if 1 < summary[by].nunique() <= MAX_LEVELS and summary.usable_s.any()
        }

    def exclusions(self, trials: Counter[str | None]) -> list[str]:
        """Return a sentence for each rule that is on, and for each other cause among `trials`."""
        rules = {
            "speech": self.plan.trials.skip_speech,
            "turn": self.plan.trials.max_turn is not None,
            "quality": self.plan.skip_poor_quality,
        }
        lines = []
        for cause in (cause for cause in CAUSES if trials[cause] or rules.get(cause)):
            counts = [counted(trials[cause], "trial")]
            if cause in ("speech", "turn"):
                counts.insert(0, counted(self.report.frames_left_out(cause), "frame"))
            elif cause in ("doubted", "quality", "unmeasured"):
                counts.insert(0, counted(len(self.recordings_left_out(cause)), "recording"))
            lines.append(f"Left out for {CAUSES[cause]}: {' and '.join(counts)}.")
        if moved := int(self.report.trials.about.baseline_moved.sum()):
            lines.append(
                f"In {counted(moved, 'trial')} the baseline would have overlapped an earlier "
                "stimulus, and was taken from the last pause before that."
            )
        return lines

    def trial_tables(self) -> Iterator[pd.DataFrame]:
        """Yield the trial table, a recording at a time."""
        for data in _load("trials", self.with_trials):
            yield Trials([RecordingTrials.from_bytes(data)]).to_data_frame()

    def listed_trials(self, measure: str, start: int, count: int) -> list[dict[str, Any]]:
        """Return a few rows of the trial table, each with its `recording_id` and `condition`."""
        listed, first, conditions = list[dict[str, Any]](), 0, self.report.conditions.fillna("")
        for result in self.with_trials:
            rows = range(first, first := first + result.facts["trials"])
            if shown := range(max(rows.start, start), min(rows.stop, start + count)):
                own = RecordingTrials.from_bytes(next(_load("trials", [result])))
                for row in shown:
                    named = {
                        "condition": conditions[row],
                        "recording_id": result.recording_id,
                    }
                    listed.append(own.row(row - rows.start, measure) | named)
        return listed

    @cached_property
    def stimuli(self) -> list[str]:
        """The stimuli that have shares of time, after the entry for the whole recording."""
        each = (archive.unpack(data, "stimuli") for data in _load("shares", self.with_shares))
        return list(dict.fromkeys(name for arrays in each for name in arrays["stimuli"].tolist()))

    def summaries(
        self, methods: Sequence[str] = METHODS, stimuli: Sequence[str] | None = None
    ) -> Iterator[dict[str, Any]]:
        """Yield the summary table's columns, a recording at a time."""
        for result, data in zip(self.with_shares, _load("shares", self.with_shares), strict=True):
            names = result.facts["names"] | {"checksum": result.facts["checksum"]}
            yield Shares.from_arrays(archive.unpack(data)).rows(names, methods, stimuli)


def _distinct(name: str, results: Sequence[StoredResult]) -> list[str]:
    return list(dict.fromkeys(filter(None, (r.facts["names"][name] for r in results))))


def _trials_of(results: Sequence[StoredResult], outcome: str) -> Trials:
    """Load the results' trials. The latest are kept, since a page and its figures need the same."""
    key = outcome, *(result.id for result in results)
    if (trials := _latest_trials.get(key)) is None:
        _latest_trials.clear()
        stored = _load("trials", results)
        trials = Trials(RecordingTrials.from_bytes(x, outcome, "left_out") for x in stored)
        if all(result.id for result in results):  # a row never changes once it is stored
            _latest_trials[key] = trials
    return trials


def _load(column: str, results: Sequence[StoredResult]) -> Iterator[bytes]:
    """Yield a column's value for each result, in batches, without keeping them on the rows."""
    for start in range(0, len(results), BATCH):
        batch = results[start : start + BATCH]
        ids = [result.id for result in batch if column not in vars(result)]  # skip those in memory
        query = select(StoredResult.id, getattr(StoredResult, column))
        loaded = {
            row[0]: row[1] for row in db.session.execute(query.where(StoredResult.id.in_(ids)))
        }
        for result in batch:
            if (data := vars(result).get(column) or loaded.get(result.id)) is None:
                raise InputError("The results have just changed. Reload the page.")
            yield data
