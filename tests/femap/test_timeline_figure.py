import numpy as np
import pandas as pd
from matplotlib import pyplot

import femap

FRAMES = pd.DataFrame(
    {
        "time_s": [0.0, 0.1, 0.2, 0.3],
        "status": ["ok", "ok", "obscured", "doubted"],
        "label": ["neutral", "anger", None, "anger"],
        "intensity": [0.3, 1, np.nan, 1],
        "intensity_anger": [0, 1.4, np.nan, 1],
        "intensity_happiness": [0.3, 0, np.nan, 0],
        "valence": [0.3, -1.4, np.nan, -1],
    }
)


def test_each_labels_intensity_and_valence_are_drawn_whole():
    figure = femap.plot_timeline(FRAMES)
    _, intensity, valence = figure.axes
    drawn = [line.get_ydata() for line in (*intensity.lines, valence.lines[0])]
    np.testing.assert_equal(
        drawn, FRAMES[["intensity_happiness", "intensity_anger", "valence"]].T.values
    )
    assert (intensity.get_ylim()[1] > 1.4, valence.get_ylim()[0] < -1.4) == (True, True)
    named = [text.get_text() for text in figure.legends[0].texts]
    assert named == ["neutral", "happiness", "anger", "obscured", "doubted"]
    pyplot.close(figure)


def test_an_earlier_analysis_has_only_its_overall_intensity():
    figure = femap.plot_timeline(FRAMES.assign(**dict.fromkeys(FRAMES.columns[4:], np.nan)))
    _, intensity = figure.axes
    np.testing.assert_equal(intensity.lines[0].get_ydata(), FRAMES.intensity.values)
    pyplot.close(figure)
