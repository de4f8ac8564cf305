"""From frames and events to trials, time courses and tests.

The app stores each recording's `RecordingTrials` and `CourseSums`, and shows a `TrialReport`.
"""

from femap.experiment.apex import APEX_SIZES, apex_table, sizes_by_label
from femap.experiment.contrasts import CONTRASTS, Comparison, compare_recordings
from femap.experiment.effects import EFFECTS, MAX_FORMULA
from femap.experiment.levels import in_order
from femap.experiment.plan import StudyPlan, TrialReport
from femap.experiment.settings import INTENSITY_OF, OUTCOMES, TrialSettings, in_groups, title_of
from femap.experiment.time_courses import TIME_CONTRASTS, TIME_COURSES, CourseSums
from femap.experiment.trials import CAUSES, TRIALS, RecordingTrials, Trials
from femap.experiment.whole_recordings import USUAL_FIGURE

__all__ = [
    "APEX_SIZES",
    "CAUSES",
    "CONTRASTS",
    "EFFECTS",
    "INTENSITY_OF",
    "MAX_FORMULA",
    "OUTCOMES",
    "TIME_CONTRASTS",
    "TIME_COURSES",
    "TRIALS",
    "USUAL_FIGURE",
    "Comparison",
    "CourseSums",
    "RecordingTrials",
    "StudyPlan",
    "TrialReport",
    "TrialSettings",
    "Trials",
    "apex_table",
    "compare_recordings",
    "in_groups",
    "in_order",
    "sizes_by_label",
    "title_of",
]
