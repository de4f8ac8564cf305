"""What a release knew of whom its recordings show outlasts the upgrade."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

from engine import archive
from tests.releases.outputs import work
from webapp.database import db
from webapp.recordings.models import Recording

pytestmark = pytest.mark.parametrize("way", ["sqlite-upgraded"])


def before_upgrade(installation, statement, *values):
    with closing(sqlite3.connect(installation.data / "femap.sqlite")) as database, database:
        return database.execute(statement, values).fetchall()


def test_a_chosen_face_stays_chosen(release, installation, request):
    visit = release.json("ids")["visit"]
    chosen = "UPDATE recording SET candidates = 3, followed = 2, choice = 2 WHERE id = ?"
    before_upgrade(installation, chosen, visit)
    lab = request.getfixturevalue("lab")
    recording = db.session.get(Recording, visit)
    assert [person["followed"] for person in recording.people] == [False, False, True]
    assert (recording.choice, recording.is_close) == (recording.followed, False)
    answer = lab.client("ada").post(
        f"/recordings/{visit}/follow", face="0", listing=recording.listing
    )
    assert "yet to read it again" in answer.json["error"]

    work(lab)
    assert (recording.has_current_faces, recording.face, len(recording.choice)) == (True, 2, 1)


@pytest.mark.parametrize("release", ["0.2.0"], indirect=True)
def test_a_doubt_stays_until_the_recording_is_judged_again(release, installation, request):
    visit = release.json("ids")["visit"]
    [(stored,)] = before_upgrade(
        installation, "SELECT face_sample FROM recording WHERE id = ?", visit
    )
    sample = archive.unpack(stored)
    stranger = archive.pack(sample | {"edges": np.roll(sample["edges"], 3, axis=0)})
    unlike = "UPDATE recording SET face_sample = ?, confirmed = 0 WHERE id = ?"
    before_upgrade(installation, unlike, stranger, visit)
    lab = request.getfixturevalue("lab")
    recordings = db.session.query(Recording).all()
    assert [each.id for each in recordings if each.is_doubted] == [visit]
    work(lab)
    assert [each.id for each in recordings if each.is_doubted] == []
