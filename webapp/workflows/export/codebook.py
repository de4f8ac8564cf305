"""What every column of the exported tables holds."""

from collections.abc import Iterator, Mapping, Sequence

from webapp.csv_output import Cells

HEADER = ("table", "column", "meaning")

MEANINGS = {
    "subject": "The subject's code.",
    "group": "The subject's group.",
    "recording": "The file's name, with its folder in front where a subject has the name twice.",
    "checksum": "The file's SHA-256, which tells apart recordings of the same name.",
    "visit": "The sitting that the recording belongs to.",
    "time_s": "Seconds since the first frame.",
    "status": "ok; unfamiliar, where the label is only the best guess; no_face; or damaged.",
    "method": "femap, svm (the conformal SVM) or gpso (the guided swarms).",
    "label": "The label of the expression shown. It says nothing of what was felt.",
    "category": "The subject's own category. Names do not compare between subjects.",
    "score": "The label's score, 0 to 1. It is not a probability.",
    "intensity": "From 0 at neutral to 1 at this subject's apex.",
    "map_row": "The row on this subject's FEMap, from 0. It does not compare between subjects.",
    "map_col": "The column on this subject's FEMap, from 0. It does not compare between subjects.",
    "stimulus": "The marker's name; several at once are joined by a semicolon.",
    "start_s": "Seconds from the first frame to the start.",
    "end_s": "Seconds from the first frame to the end, which is not included.",
    "duration_s": "Length in seconds.",
    "peak_s": "When the intensity was highest, blinks aside, in seconds.",
    "peak_intensity": "The highest intensity, 0 to 1.",
    "share": "The label's share of the time with a familiar face, 0 to 1.",
    "mean_intensity": "The mean intensity of the label's frames, 0 to 1.",
    "measure": "share (of the time with a familiar face) or intensity (over all labels).",
    "subjects": "How many subjects the mean is over, without those whose model lacks the label.",
    "mean": "The mean over subjects, each pooled over their recordings.",
    "ci_low": "The lower end of the 95% t interval; empty for under three subjects or equal ones.",
    "ci_high": "The upper end of that interval.",
    "kind": "marker (a stimulus) or reference (an episode that a person marked).",
    "name": "The marker's name, or the reference episode's label.",
    "frames": "How many calibration frames the category has.",
    "final_label": "The category's label in force; empty if it is excluded or undecided.",
    "rater": "Who gave the label.",
    "given": "open (suggestions in view), blind, settled, or accepted (a suggestion, in bulk).",
    "consent_date": "When the subject consented.",
    "consent_scope": "What the subject consented to.",
    "keep_until": "The last day on which the data may be kept.",
    "model": "The number of the subject's latest model.",
    "preset": "default or paper.",
    "seed": "The model's random seed.",
    "model_is_stale": "TRUE if labels or recordings have changed since it was trained.",
    "held_out_accuracy": "The FEMap's balanced accuracy on held-out calibration frames, 0 to 1.",
    "length_s": "The seconds that could be read.",
    "missing_s": "The seconds that a cut-off file claims beyond those; 0 for a whole file.",
    "face_share": "The share of frames in which the subject's face was found, 0 to 1.",
    "analysed_by_model": "The number of the model that its rows come from; empty if it has none.",
    "trained_on_s": "The seconds of it that were part of that model's calibration.",
    "is_posed": "TRUE if it was made to show an expression; summary and comparison leave it out.",
}


def codebook_rows(headers: Mapping[str, Sequence[str]]) -> Iterator[Cells]:
    for table, columns in headers.items():
        for column in columns:
            label = column.removeprefix("score_")
            scored = f"The score of {label}; a row's scores sum to 1. Empty if the model lacks it."
            yield table, column, scored if label != column else MEANINGS[column]
