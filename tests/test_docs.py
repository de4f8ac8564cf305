import ast
import inspect
import re
import shutil
from dataclasses import fields
from pathlib import Path

import pandas as pd
import pytest
from matplotlib import pyplot

import engine
import femap
from femap.drawing import write_video
from tests.support.manual import run_examples
from webapp.cli import main
from webapp.settings import Settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = (ROOT / "docs" / "commands.md").read_text()
REFERENCE = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")


def test_every_setting_and_command_is_documented():
    settings = {f"FEMAP_{setting.name.upper()}" for setting in fields(Settings)}
    settings.add("FEMAP_PROCESSES")  # the library reads it
    assert set(re.findall(r"^\| `(FEMAP_\w+)`", COMMANDS, re.M)) == settings
    assert set(re.findall(r"^\| `femap (\w+)", COMMANDS, re.M)) == set(main.commands)


def test_the_reference_lists_exactly_the_public_names():
    listed = re.findall(r"^\| `((?:femap|engine)\.\w+)", REFERENCE, re.M)
    public = [f"{module.__name__}.{name}" for module in (femap, engine) for name in module.__all__]
    assert sorted(listed) == sorted(public)


def test_the_reference_gives_the_true_arguments_and_defaults():
    modules = {"femap": femap, "engine": engine}
    calls = re.findall(r"^\| `(femap|engine)\.(\w+)(\(.*?\))`", REFERENCE, re.M)
    assert calls
    for module, name, arguments in calls:
        call = ast.parse(name + arguments.replace(", …", ""), mode="eval").body
        true = inspect.signature(getattr(modules[module], name)).parameters
        assert [each.id for each in call.args] == list(true)[: len(call.args)], name
        for each in call.keywords:
            assert ast.literal_eval(each.value) == true[each.arg].default, (name, each.arg)


@pytest.mark.parametrize("page", ["README.md", "docs/library.md"])
def test_the_library_examples_run(
    page, calibration_videos, visit_video, interviews, tmp_path, monkeypatch
):
    videos = {expression: path for path, expression, _ in calibration_videos}
    for name, source in {"rest": "neutral", "smile1": "happiness", "surprise": "surprise"}.items():
        shutil.copy(videos[source], tmp_path / f"{name}.mp4")
    write_video(tmp_path / "smile2.mp4", [("neutral", 1), ("happiness", 1)] * 3, seed=2)
    shutil.copy(visit_video, tmp_path / "visit2.mp4")
    for interview in interviews:
        shutil.copy(interview, tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S)), names)
    pyplot.close("all")
    assert femap.episodes(names["frames"]).label[0] == "happiness"
    assert (tmp_path / "p01.femap").exists()


def test_the_discovery_example_runs(interviews, visit_video, tmp_path, monkeypatch):
    for interview in interviews:
        shutil.copy(interview, tmp_path)
    shutil.copy(visit_video, tmp_path / "visit2.mp4")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(
        re.findall(r"```python\n(.*?)```", (ROOT / "docs/discovery.md").read_text(), re.S)[0], names
    )
    pyplot.close("all")
    assert (names["model"].labels, len(names["frames"])) == (["neutral", "polite smile"], 60)


def test_the_experiment_example_runs(face_weights, tmp_path, monkeypatch):
    script = [("neutral", 3.5), ("happiness", 1)]
    for number in range(1, 7):
        (folder := tmp_path / f"p{number:02}").mkdir()
        write_video(folder / "film.mp4", script, seed=number)
        events = {"onset": [1.5, 3.5], "duration": 1, "trial_type": ["control", "joke"]}
        events["rating"] = [number % 3, number % 5]
        pd.DataFrame(events).to_csv(folder / "events.tsv", sep="\t", index=False)
    monkeypatch.chdir(tmp_path)
    trials = run_examples("docs/results.md")["trials"]
    (smile,) = femap.contrasts(trials, measures=["au12"]).itertuples()
    assert (smile.level, smile.reference) == ("joke", "control")
    assert smile.difference > 0
    assert smile.p < 0.01


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [heading.replace(" ", "-") for heading in headings], anchor
