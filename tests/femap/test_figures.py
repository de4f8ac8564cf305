import warnings

import pandas as pd
import pytest
from matplotlib import font_manager, pyplot

from femap.plotting import style
from femap.plotting.comparison import comparison_drawing
from femap.plotting.trials import course_drawing


def picture(label):
    def draw(figure):
        axes = figure.subplots()
        axes.set_yticks([0.5], [label])
        axes.text(0.5, 0.5, label, weight="bold")

    return style.render(draw, (2, 1), "png")


@pytest.mark.parametrize("labels", [("高兴", "惊讶"), ("えがお", "いかり")])
def test_chinese_and_japanese_labels_are_not_boxes(labels):
    if not style._families_for(frozenset("".join(labels)))[1]:
        pytest.skip("No font with Chinese and Japanese letters is installed")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        first, second = map(picture, labels)
    assert first != second
    drawn = []
    style.render(lambda figure: drawn.append(figure.suptitle(labels[0])), (2, 1), "png")
    assert not drawn[0].figure.get_supxlabel()  # no note about fonts


def test_without_a_font_the_figure_says_what_to_do(monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    drawn = []
    style.render(lambda figure: drawn.append(figure.suptitle("痛み")), (2, 1), "png")
    assert style.NO_FONT in [text.get_text() for text in drawn[0].figure.texts]


@pytest.mark.parametrize(
    "names",
    [
        ["HAPPY_MOVIE_WOMAN_2", "MAD_MOVIE_WOMAN_003", "NEUTRAL_MOVIE_WARM1"],
        [f"A long film about a {animal}, first part, shown in colour" for animal in ("cat", "dog")],
        ["W" * 100, "control"],
        ["a", "高兴" * 15],
    ],
)
@pytest.mark.filterwarnings("ignore:Glyph .* missing")
def test_a_legend_shows_long_names_whole_within_the_figure(names):
    values = {"mean": 0.2, "ci_low": 0.1, "ci_high": 0.3, "by_subject": [0.2], "subjects": 1}
    same = {"measure": "valence", "unit": "", "stimulus": "film", "label": ""}
    table = pd.DataFrame(
        values | same | {"condition": name, "group": name, "time_s": time}
        for name in names
        for time in (0, 1)
    )
    for drawing in course_drawing(table, None, None), comparison_drawing(table, {}, columns=1):
        figure = style.show(*drawing)
        figure.draw_without_rendering()
        pyplot.close(figure)
        (legend,) = figure.legends
        box = legend.get_window_extent()
        assert all(figure.bbox.contains(*corner) for corner in box.corners())
        assert not box.overlaps(figure.axes[0].get_tightbbox())
        shown = {"".join(text.get_text().split()) for text in legend.texts}
        assert shown == {name.replace(" ", "") for name in names}
