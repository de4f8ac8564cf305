"""A subject's page of left and right, and its part of the export."""

import io
import zipfile

import pandas as pd

import femap
from femap.laterality import SIDES
from tests.support.exercises import write_exercises
from tests.webapp.test_identity import upload
from tests.webapp.test_one_pipeline import as_exported
from webapp.exports import sides


def test_page_export_and_notebook_agree(trained, lab, ada, p01):
    address = f"/subjects/{p01.id}/sides"
    assert "No exercise is marked yet" in ada.get(address).text
    assert ada.get(f"{address}.svg").status_code == 404
    assert sides.section(p01.study, [p01]) == ({}, {}, "", [])

    events = write_exercises(video := trained.folder / "own.mp4", right=0.3)
    write_exercises(other := trained.folder / "other.mp4", person=1)
    recording = upload(lab, ada, p01, video, purpose="analysis")
    assert upload(lab, ada, p01, other, purpose="analysis").is_doubted
    unknown = {"onset_s": [0.1], "duration_s": [0.1], "stimulus": ["<b>pout"]}
    pd.concat([events[:2], pd.DataFrame(unknown)]).to_csv(trained.folder / "m.csv", index=False)
    trained.run("markers", p01.study.name, "m.csv")
    assert "smile</th>" not in ada.get(address).text
    ada.post(f"/recordings/{recording.id}/marker", name="smile", start="3.5", end="4.2")

    expected = femap.sides(femap.measure(video), events).assign(subject="p01")
    page = ada.get(address).text
    assert expected.weaker.tolist() == ["right"] * 3
    assert all(f"<strong>{ratio:.0%}</strong>" in page for ratio in expected.ratio)
    assert "this person's: <a" in page
    assert "“&lt;b&gt;pout”" in page
    assert "not a diagnosis" in page
    assert "eyes shut" in ada.get(f"{address}.svg").text

    export = zipfile.ZipFile(io.BytesIO(ada.get(f"/studies/{p01.study_id}/export.zip").data))
    for table in (export.read("sides.csv"), ada.get(f"{address}.csv").data):
        pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(table)), as_exported(SIDES, expected))
    assert "figures/sides-p01.png" in export.namelist()
    assert "The two sides of the face were compared" in export.read("methods.txt").decode()
    assert "sides.csv leaves out other.mp4 of p01" in export.read("notices.txt").decode()

    ada.post(f"/recordings/{recording.id}/mirrored", mirrored="on")
    assert set(pd.read_csv(io.BytesIO(ada.get(f"{address}.csv").data)).weaker) == {"left"}
