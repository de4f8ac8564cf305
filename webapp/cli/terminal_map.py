"""A subject's categories and FEMap, drawn in the terminal."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from femap.labels import ink_on
from webapp.labelling.models import Tree
from webapp.studies.labels import palette
from webapp.training.models import StoredModel


def print_subject(tree: Tree | None, model: StoredModel | None) -> None:
    console = Console()
    if tree is None:
        console.print("No categories yet. Import calibration recordings first.")
        return
    table = Table("category", "label", "suggested", "frames", box=None)
    for category in tree.categories:
        label = "(excluded)" if category.excluded else category.label
        cells = (category.name, label, category.suggestion, str(category.frame_count))
        table.add_row(*(Text(cell or "–") for cell in cells))
    console.print(table, "")
    if model is None:
        console.print("No FEMap yet. Train one with femap train.")
        return
    colours = palette(model.study)
    for row in model.cell_labels:
        parts = ((f"{name[:2]:<2}", f"{ink_on(colours[name])} on {colours[name]}") for name in row)
        console.print(Text.assemble(*parts))
