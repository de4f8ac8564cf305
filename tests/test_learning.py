"""The acting photos show what they are said to show."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from engine.measures.action_units import INDEX, default_read_out
from learning.acting import ACTED, Photo, act
from learning.head import Action, Head

POSE = """
import sys, zlib
import numpy as np
from learning.head import SHAPES, Action, Head
action = Action(dict.fromkeys(SHAPES, (0.3, 0.7)))
print(zlib.crc32(Head(sys.argv[1]).pose(action, np.random.default_rng(0)).tobytes()))
"""


def test_the_head_moves_the_side_that_is_asked_for(test_data):
    head, rng = Head(test_data / "head" / "head.npz"), np.random.default_rng(0)
    moved = np.linalg.norm(head.pose(Action({"au12": (0, 1)}), rng) - head.rest, axis=1)
    assert np.average(head.rest[:, 0], weights=moved) > 1  # the person's left
    assert head.lips_part(head.rest) < 0.05
    assert head.lips_part(head.pose(Action({"au26": (1, 1)}), rng)) == 1


def test_the_head_takes_the_same_pose_in_every_process(test_data):
    command = [sys.executable, "-c", POSE, test_data / "head" / "head.npz"]
    poses = {
        subprocess.check_output(
            command, cwd=Path(__file__).parent.parent, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "123"
    }
    assert len(poses) == 1


def test_a_photo_acts_the_same_each_time_and_as_its_truth_says(test_data, face_weights):
    photo = Photo(test_data / "turned" / "l001" / "neutral-front.jpg", "someone", 30)
    head = Head(test_data / "head" / "head.npz")
    acted = act(photo, head)
    assert np.array_equal(
        act(photo._replace(pictures=2), head).faces.images, acted.faces.images[:2]
    )
    scores = default_read_out().read(acted.faces).units
    for unit in ("au02", "au12", "au25"):
        truth = acted.units[:, ACTED.index(unit)].mean(axis=1)
        assert np.corrcoef(scores[:, INDEX[unit]], truth)[0, 1] > 0.6, unit
