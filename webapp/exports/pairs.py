"""What a study's conversations add to its export."""

from flask import current_app

from femap.conversations.study import (
    METHOD,
    PAIR_CONTRASTS,
    PAIR_SYNCHRONY,
    PAIR_TURNS,
    SWAP_TESTS,
    StudySynchrony,
)
from femap.plotting.style import Drawing
from femap.plotting.synchrony import pair_contrast_drawing, swap_drawing, synchrony_drawing
from webapp.exports.tables import ExportedTable, Section
from webapp.pairs.series import MEASURES
from webapp.pairs.service import StudyPairs
from webapp.studies.models import Study
from webapp.subjects.models import Subject


def section(study: Study, subjects: list[Subject]) -> Section:
    """Return the export's section on pairs: tables of all `MEASURES`, and figures of the first.

    `subjects` are those whose consent holds. `StudyPairs` requires the same of both partners.
    """
    pairs = StudyPairs(study)
    if not pairs.counted:
        return Section({}, {}, "", pairs.problems())
    recorded = [each.recorded(MEASURES) for each in pairs.counted]
    found = [StudySynchrony(recorded, measure) for measure in MEASURES]
    tables = {
        "synchrony": ExportedTable(PAIR_SYNCHRONY, [each.table for each in found]),
        "synchrony_swapped": ExportedTable(SWAP_TESTS, [each.swap_table() for each in found]),
        "synchrony_contrasts": ExportedTable(
            PAIR_CONTRASTS, [each.contrasts(by) for each in found for by in each.factors]
        ),
        "turns": ExportedTable(PAIR_TURNS, (pair.turn_table() for pair in recorded)),
    }
    smiles = found[0]
    figures: dict[tuple[str, ...], Drawing]
    figures = {("synchrony", "by", by): pair_contrast_drawing(smiles, by) for by in smiles.factors}
    if smiles.swap_tests:
        figures["synchrony", "against", "swapped"] = swap_drawing(smiles)
    for each, pair in zip(pairs.counted, recorded, strict=True):
        if not (pairing := pair.pairings[smiles.measure]).left_out:
            drawing = synchrony_drawing(pairing, pair.turns, pair.subjects)
            figures["synchrony", "pair", each.title] = drawing
    methods = current_app.jinja_env.get_template("pairs/methods.txt").render(
        conversations=len(recorded), measures=MEASURES, synchrony=smiles, **METHOD
    )
    return Section(tables, figures, methods, pairs.problems())
