import base64

import cv2
import numpy as np
import pytest

from femap.drawing import draw_face
from tests.webapp.lab import JSON
from webapp.training.service import latest_model


def encoded(picture):
    return base64.b64encode(cv2.imencode(".jpg", picture)[1]).decode()


def send(client, subject, **body):
    url = f"/models/{latest_model(subject).id}/live"
    return client.request("POST", url, json={"tick": 0, "state": {}} | body, headers=JSON).json


def test_a_frame_is_answered_and_the_state_carries_on(ada, p01):
    first = send(ada, p01, frame=encoded(draw_face("surprise")))
    assert first["labels"]["femap"] == "surprise"
    gone = send(
        ada, p01, frame=encoded(np.zeros((240, 320, 3), np.uint8)), tick=1, state=first["state"]
    )
    assert set(gone) == {"status", "doubted", "episodes", "state"}
    assert gone["status"] == "no_face"


def test_a_stranger_is_doubted_with_and_without_a_model(ada, p01):
    for url in (f"/models/{latest_model(p01).id}/live", f"/subjects/{p01.id}/live"):
        for person, status in enumerate(["ok", "doubted"]):
            body = {"frame": encoded(draw_face(person=person)), "tick": 0, "state": {}}
            assert ada.request("POST", url, json=body, headers=JSON).json["status"] == status


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"frame": "é"}, "not a JPEG"),
        ({"frame": encoded(np.zeros((8, 2000, 3), np.uint8))}, "at most"),
        ({"tick": -1}, "needs its picture"),
        ({"state": {"tracker": {"subject": 1}}}, "Start again"),
        ({"state": {"analyser": [1]}}, "Start again"),
        ({"state": {"doubt": [True, -1]}}, "Start again"),
        ({"state": {"episodes": [1]}}, "Start again"),
        ({"state": {"recent": [[1, "x"]]}}, "Start again"),
        ({"state": {"position": [0, -5, 0, 0]}}, "Start again"),
        ({"state": {"position": [0, 1, 10, 0]}}, "not after the last"),
    ],
)
def test_a_bad_frame_gets_a_message(ada, p01, body, cause):
    assert cause in send(ada, p01, **({"frame": encoded(draw_face())} | body))["error"]
