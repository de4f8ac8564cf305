"""Where to draw a tree: the root on the left, one row for each category on the right."""

from dataclasses import dataclass, field

from webapp.labelling.models import Category, Tree

ROW_HEIGHT, BRANCHES_WIDTH, MARGIN = 38, 104, 6


@dataclass
class Diagram:
    leaves: list[tuple[Category, float]] = field(default_factory=list)  # with their heights
    forks: list[tuple[float, float]] = field(default_factory=list)
    branches: list[str] = field(default_factory=list)  # SVG paths

    @property
    def height(self) -> int:
        return len(self.leaves) * ROW_HEIGHT


def diagram_of(tree: Tree) -> Diagram:
    diagram = Diagram()
    step = (BRANCHES_WIDTH - MARGIN) / max(max(len(c.path) for c in tree.categories), 1)

    def place(node: Category) -> tuple[float, float]:
        if not node.is_split:
            diagram.leaves.append((node, diagram.height + ROW_HEIGHT / 2))
            return BRANCHES_WIDTH, diagram.leaves[-1][1]
        ends = [place(child) for child in node.children]
        x, y = MARGIN + len(node.path) * step, sum(end[1] for end in ends) / 2
        diagram.forks.append((x, y))
        diagram.branches += [f"M{x:.1f} {y:.1f}V{to_y:.1f}H{to_x:.1f}" for to_x, to_y in ends]
        return x, y

    place(tree.root)
    return diagram
