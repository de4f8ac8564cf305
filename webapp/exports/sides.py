"""The export's section on left and right in marked exercises."""

from femap.healthy import CREDIT, PERCENTILE, healthy_ranges
from femap.laterality import MAX_YAW, MIN_RANGE, SIDES
from femap.plotting.sides import sides_drawing
from femap.plotting.style import Drawing
from webapp.exports.tables import ExportedTable, Section
from webapp.markers.placement import markers_of
from webapp.sides.service import has_exercises, sides_of
from webapp.studies.models import Study
from webapp.subjects.models import Subject


def section(study: Study, subjects: list[Subject]) -> Section:
    if not has_exercises(study):
        return Section({}, {}, "", [])
    markers, tables, notices = markers_of(study), {}, list[str]()
    for subject in subjects:
        found = sides_of(subject, markers)
        if len(found.table):
            tables[subject.code] = found.table
        causes = {"may show someone else": found.doubted, "is yet to be measured": found.unmeasured}
        notices += [
            f"sides.csv leaves out {name} of {subject.code}, which {cause}."
            for cause, names in causes.items()
            for name in names
        ]
    if not tables:
        return Section({}, {}, "", notices)
    figures: dict[tuple[str, ...], Drawing] = {
        ("sides", code): sides_drawing(table) for code, table in tables.items()
    }
    exported = {"sides": ExportedTable(SIDES, list(tables.values()))}
    return Section(exported, figures, _methods(), notices)


def _methods() -> str:
    brows, eyes, smile = (healthy_ranges()[unit] for unit in ("au02", "au43", "au12"))
    return f"""
        The two sides of the face were compared in marked exercises (sides.csv): raising the brows
        by AU2, shutting the eyes by AU43, and smiling by AU12, in frames with the head turned at
        most {MAX_YAW} degrees. A side's range was its change from the rest beside a repeat to that
        repeat's apex, and its peak speed the largest rise in 0.1 s. Both were averaged over the
        repeats in which either side's range reached {MIN_RANGE}, where about 1 is a strong action,
        and for the eyes also half that of the person's blinks.
        The ratio is the weaker side's range over the stronger's. The healthy range starts at the
        {PERCENTILE}th percentile of people in {CREDIT}. It is {smile.low:.2f} for the real smiles
        of {smile.people} people, from one pair of photographs each. For the brows ({brows.low:.2f})
        and eyes ({eyes.low:.2f}) their photographs were made to move evenly, so those limits show
        only the measurement's error. The measure was tested on simulated weakness and on no
        patients. It is a research measure, not a diagnosis.
    """
