"""Videos of a drawn person who does facial exercises, with one side weakened."""

import numpy as np
import pandas as pd

from engine.video.encoder import write_mp4
from femap.drawing.expressions import REST, Deformation
from femap.drawing.videos import SIZE, _paint

# The lips stay shut, so that the two halves of a picture meet.
MOVES = {
    "brows up": Deformation(inner_brow=0.17, outer_brow=0.16),
    "eyes shut": Deformation(blink=1.0),
    "smile": Deformation(cheeks=1.0, stretch=0.12, corners=0.14),
}
COURSE = (0, 0, 0, 0, 0, 0.5, 1, 1, 1, 1, 1, 0.5, 0, 0, 0)


def write_exercises(path, left=1.0, right=1.0, person=0, mirrored=False):
    """Write each exercise once, with each side making that share of it. Return the markers."""
    pictures, middle = [], SIZE[0] // 2
    for move in MOVES.values():
        drawn = {}
        for level in set(COURSE):
            own_right, own_left = (
                _paint(person, SIZE, REST.towards(move, level * share)) for share in (right, left)
            )
            picture = np.hstack([own_right[:, :middle], own_left[:, middle:]])
            drawn[level] = picture[:, ::-1].copy() if mirrored else picture
        pictures += [drawn[level] for level in COURSE]
    write_mp4(path, enumerate(pictures), SIZE, 10, 18)
    return pd.DataFrame({"onset_s": [0.5, 2.0, 3.5], "duration_s": 0.7, "stimulus": list(MOVES)})
