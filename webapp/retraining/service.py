"""What a retrained model would change in a subject's results, and the choice whether it does."""

from collections.abc import Iterator
from dataclasses import dataclass

from engine.errors import InputError
from engine.video.ticks import RATE
from femap.changes import Changes, compare_analyses
from webapp.analyses.models import StoredAnalysis
from webapp.analyses.service import analyses_before, analyses_by
from webapp.messages import counted, duration, percent
from webapp.recordings.service import recording_names
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change
from webapp.training.models import ModelStatus, StoredModel
from webapp.training.service import last_trained, model_before, models_of, waiting_model


@dataclass(frozen=True)
class ModelComparison:
    """A comparison of the last trained model with the results before it, in plain values."""

    model_id: str
    number: int
    earlier: int  # the number of the model that it replaces
    status: str
    changes: dict[str, Changes]  # by the recording's name, the largest first
    missing: list[str]  # recordings that it has not analysed

    @property
    def is_large(self) -> bool:
        return any(each.is_large for each in self.changes.values())

    @property
    def summary(self) -> str:
        """The largest change, in a sentence."""
        if not self.is_large:
            if self.missing:
                return f"It has not analysed {counted(len(self.missing), 'recording')}."
            return "Little changes."
        name, largest = next(iter(self.changes.items()))
        sentences = []
        if largest.has_other_labels:
            shifts = sorted(largest.times.items(), key=lambda item: -abs(item[1][0] - item[1][1]))
            named = [
                f"{label} lasts {duration(new / RATE)} in all instead of {duration(old / RATE)}"
                for place, (label, (old, new)) in enumerate(shifts)
                if old != new and (place < 3 or label in largest.upset)
            ]
            text = f"In {name}, {percent(largest.share)} of the time gets another label or status"
            sentences.append(f"{text}{': ' * bool(named)}{', '.join(named)}.")
        for label, (was, peak) in largest.rescaled.items():
            sentences.append(
                f"In {name}, an episode of {label} peaks at {peak:.2f} instead of {was:.2f}."
            )
        if others := sum(each.is_large for each in self.changes.values()) - 1:
            sentences.append(f"Much changes in {others} more of the recordings.")
        return " ".join(sentences)


def comparison_of(subject: Subject) -> ModelComparison | None:
    """Compare a subject's last model with the one in use before it, or return None."""
    model = last_trained(subject)
    if model is None or (earlier := model_before(model)) is None:
        return None
    names, changes, missing = recording_names(subject), {}, []
    for before, after in _pairs(model):
        if after:
            changes[names[before.recording_id]] = _compare(before, after)
        else:
            missing.append(names[before.recording_id])
    ordered = sorted(changes.items(), key=lambda item: (not item[1].is_large, -item[1].share))
    return ModelComparison(
        model.id, model.number, earlier.number, model.status, dict(ordered), missing
    )


def adopt_if_little_changes(subject: Subject) -> None:
    """Adopt a waiting model once it has analysed every recording with no large change.

    The caller must hold the subject's lock.
    """
    if model := waiting_model(subject):
        pairs = list(_pairs(model))
        analysed = [(before, after) for before, after in pairs if after]
        if len(analysed) == len(pairs) and not any(_compare(*pair).is_large for pair in analysed):
            model.status = ModelStatus.ADOPTED


def decide(model: StoredModel, use: bool, shown: str) -> None:
    """Adopt a model if `use` is true, or decline it and keep the one before it.

    `shown` is the status that the user's page showed. Raise if that has changed since.
    """
    subject, wanted = model.subject, ModelStatus.ADOPTED if use else ModelStatus.DECLINED
    begin_change(subject.id)
    if model is not last_trained(subject):
        raise InputError("Another model has been trained since, so nothing was changed.")
    if model.status not in (shown, wanted):
        done = "put to use" if model.status == ModelStatus.ADOPTED else "set aside"
        raise InputError(
            f"Model {model.number} has been {done} since you opened this page, so nothing was "
            "changed. Choose again if your choice still holds."
        )
    if not (use or model_before(model)):
        raise InputError("There is no earlier model to keep.")
    for each in models_of(subject):
        if each.origin == model.number:
            each.status = wanted


def _pairs(model: StoredModel) -> Iterator[tuple[StoredAnalysis, StoredAnalysis | None]]:
    own = analyses_by(model)
    return ((before, own.get(id_)) for id_, before in analyses_before(model).items())


def _compare(before: StoredAnalysis, after: StoredAnalysis) -> Changes:
    # Ignore the reading's id, since reading a recording again adds no calibration.
    known = [source | {"reading": ""} for source in before.model.sources]
    added = [
        (source, label)
        for source in after.model.sources
        if source | {"reading": ""} not in known and (label := source["expression"])
    ]
    stretches = [
        (source["start"], source["end"], label)
        for source, label in added
        if source["recording"] == after.recording_id and source["end"]
    ]
    return compare_analyses(before.open(), after.open(), {label for _, label in added}, stretches)
