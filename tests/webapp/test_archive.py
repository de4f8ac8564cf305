"""A study with no markers and no models."""

import io
import re
import zipfile

import pandas as pd
import pytest

import femap
from femap.drawing import write_video
from femap.experiment import CONTRASTS
from femap.measure_episodes import MEASURE_EPISODES
from femap.recording_summary import NUMBERS
from tests.webapp.test_one_pipeline import as_exported
from webapp.recordings.service import recordings_of
from webapp.studies.service import study_named
from webapp.subjects.service import subjects_of

FILES = pd.DataFrame(
    [("s1", "control", 1), ("s2", "control", 1.4), ("s3", "=case", 2.5), ("s4", "=case", 3)],
    columns=["subject", "group", "smile_s"],
).assign(study="Tapes", purpose="analysis", file=lambda rows: rows.subject + ".mp4")


def test_page_export_and_notebook_agree(trained, ada):
    for number, row in enumerate(FILES.itertuples()):
        script = [("neutral", 1), ("happiness", row.smile_s), ("neutral", 4 - row.smile_s)]
        write_video(trained.folder / row.file, script, seed=number)
    FILES.drop(columns="smile_s").to_csv(trained.folder / "m.csv", index=False)
    trained.run("import", "m.csv")
    study = study_named("Tapes")
    rows = pd.concat(
        femap.measure(trained.folder / row.file).assign(subject=row.subject, group=row.group)
        for row in FILES.itertuples()
    )
    summary = femap.summarize(rows)
    tests = femap.contrasts(summary, by="group")

    export = zipfile.ZipFile(io.BytesIO(ada.get(f"/studies/{study.id}/export.zip").data))
    for name, columns, expected in [
        ("recording_summary", NUMBERS, summary),
        ("recording_contrasts", CONTRASTS, tests),
        ("measure_episodes", MEASURE_EPISODES, femap.episodes(rows)),
    ]:
        expected = as_exported(columns, expected)
        pd.testing.assert_frame_equal(
            pd.read_csv(export.open(f"{name}.csv"))[list(expected)], expected
        )
    smiling = pd.read_csv(export.open("summary.csv")).query("label == 'happiness'")
    rows_smiling = (rows.expression == "happiness").groupby(rows.subject).sum()
    assert rows_smiling.all()
    assert smiling.duration_s.tolist() == pytest.approx((rows_smiling / 10).tolist())
    methods = export.read("methods.txt").decode()
    assert re.search("WHOLE RECORDINGS\n\n.*Groups were compared on these summaries", methods)
    assert "figures/whole-recordings-by-group.svg" in export.namelist()

    page = ada.get(f"/studies/{study.id}/results?figure=au12_mean").text
    test = tests.set_index("measure").loc["au12_mean"]
    assert test.difference > 0.1
    assert re.search(rf"=case − control</th>\s*<td[^>]*>{test.difference:.3f}<", page)
    figure = re.search(r'src="([^"]*recordings.png[^"]*)"', page)[1].replace("&amp;", "&")
    assert "AU12 lip corners up: mean" in ada.get(figure.replace(".png", ".svg")).text

    (recording,) = recordings_of(subjects_of(study)[0])
    page = ada.get(f"/recordings/{recording.id}").text
    assert f">{summary.head_speed[0]:#.3g}</strong>" in page
    assert 10 <= int(re.search(r'id="moments".*?data-seek="(\d+)"', page, re.S)[1]) <= 20
    own = pd.read_csv(io.BytesIO(ada.get(f"/recordings/{recording.id}/measure-summary.csv").data))
    assert own.au12_sd[0] == pytest.approx(summary.au12_sd[0], abs=1e-5)
    assert "AU12 lip corners up" in ada.get(f"/recordings/{recording.id}/timeline.svg").text
