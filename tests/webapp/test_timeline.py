"""What a recording's page and its player are given."""

import io
import re

import numpy as np
import pandas as pd
import pytest

from engine import archive
from webapp.analyses.service import analysis_of
from webapp.database import db
from webapp.recordings.models import Recording


@pytest.fixture
def visit(lab, ada, p01, visit_video):
    stored = ada.upload(p01, "visit.mp4", visit_video.read_bytes(), purpose="analysis").json
    lab.work()
    return db.session.get(Recording, stored["id"])


def test_the_timeline_has_the_tables_tracks_and_names_what_is_missing(ada, visit):
    analysis = analysis_of(visit)
    arrays = archive.unpack(analysis.packed)
    analysis.packed = archive.pack(arrays | {"obscured": arrays["ticks"] < 5})
    db.session.commit()
    url, page = f"/analyses/{analysis.id}", f"/recordings/{visit.id}"
    timeline = ada.get(f"{url}/timeline.json").json
    frames = pd.read_csv(io.BytesIO(ada.get(f"{url}/frames.csv").data)).query("method == 'femap'")

    tracks = {track["name"]: track for track in timeline["tracks"]}
    for name, column in {"happiness": "intensity_happiness", "Valence": "valence"}.items():
        np.testing.assert_allclose(tracks[name]["percent"][5:], 100 * frames[column][5:], atol=0.51)
    assert {key: tracks["happiness"][key] for key in ("name", "colour")} in timeline["labels"]
    assert [(m["status"], m["stretches"]) for m in timeline["missing"]] == [("obscured", [[0, 5]])]
    assert timeline["methods"][0]["guesses"][:6] == [-1] * 5 + [0]
    assert re.search(r"obscured</span>.*?0\.5 s", ada.get(page).text, re.DOTALL)

    for query, is_shown in {"": 0, "method=svm": 1, "method=svm&methods=femap": 0}.items():
        assert ada.get(f"{page}?{query}").text.count(">Swarms<") == is_shown


def test_a_page_lists_some_markers_and_its_timeline_gets_all(ada, visit):
    rows = [f"picture {n},{n % 50 / 10},{(n % 50 + 5) / 10}" for n in range(10_000)]
    table = (io.BytesIO("\n".join(["name,start,end", *rows]).encode()), "pictures.csv")
    ada.post(f"/recordings/{visit.id}/marker/import", table=table)
    ada.post(f"/recordings/{visit.id}/reference", name="happiness", start="1", end="2")

    answer = ada.get(f"/recordings/{visit.id}/lanes.json")
    assert len(answer.data) + len(ada.get(f"/recordings/{visit.id}").data) < 500_000
    references, markers = answer.json["lanes"]
    assert references["spans"] == [[10, 20, "happiness"]]
    assert (len(markers["spans"]), markers["spans"][0]) == (10_000, [0, 5, "picture 0"])
