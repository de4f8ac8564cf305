import warnings

import pytest
from matplotlib import font_manager

from femap.plotting import style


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
