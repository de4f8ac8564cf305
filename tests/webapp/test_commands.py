import pytest

from engine.labels import BASIC_LABELS
from tests.support.visitor import wait_until_idle


def test_show_gives_the_categories_and_the_map(trained):
    shown = trained.json("show", "P01")
    assert {category["label"] for category in shown["categories"]} == set(BASIC_LABELS)
    assert {category["representatives"] for category in shown["categories"]} == {5}
    assert [len(row) for row in shown["map"]] == [30] * 30
    assert {label for row in shown["map"] for label in row} == set(BASIC_LABELS)
    assert "happiness" in trained.run("show", "p01").stdout


@pytest.mark.afresh
def test_the_same_seed_gives_the_same_tree_and_map(trained):
    first = trained.json("show", "p01")
    trained.run("train", "p01", "--accept-suggestions", "--seed", "1")
    assert trained.json("show", "p01")["map"] != first["map"]
    trained.run("train", "p01", "--accept-suggestions", "--seed", "0")
    assert trained.json("show", "p01") == first


def test_the_paper_preset_has_a_tree_of_its_own(trained):
    first = trained.json("show", "p01")
    trained.run("train", "p01", "--accept-suggestions", "--preset", "paper")
    paper = trained.json("show", "p01")
    assert paper["map"] != first["map"]
    assert {label for row in paper["map"] for label in row} == set(BASIC_LABELS)
    trained.run("train", "p01", "--preset", "default")
    assert trained.json("show", "p01") == first


def test_import_finishes_the_good_rows_and_adds_nothing_twice(
    installation, calibration_videos, faceless_video
):
    manifest = installation.folder / "manifest.csv"
    good = [f"p02,{path},{expression}" for path, expression, _ in calibration_videos[:2]]
    bad = ["p02,missing.mp4,fear", "p02,manifest.csv,fear", f"p02,{faceless_video},fear"]
    manifest.write_text("\n".join(["subject,file,expression", *bad, *good]))
    result = installation.run("import", manifest, ok=False)
    errors = [line for line in result.stderr.splitlines() if line.startswith("Error")]
    for error, cause in zip(errors, ("no such file", "not a video", "No face"), strict=True):
        assert cause in error

    jobs = installation.json("jobs")
    manifest.write_text("\n".join(["subject,file,expression", *good]))
    assert "Imported 0" in installation.run("import", manifest).stdout
    assert installation.json("jobs") == jobs

    result = installation.run("train", "nobody", "p02", ok=False)
    assert "no subject “nobody”" in result.stderr
    assert "--accept-suggestions" in result.stderr


def test_a_file_that_gets_a_second_purpose_is_pointed_out(trained, visit_video):
    manifest, notes = trained.folder / "manifest.csv", []
    for purpose in ("analysis", ""):
        manifest.write_text(f"subject,file,purpose\np01,{visit_video},{purpose}")
        notes.append("both as calibration" in trained.run("import", manifest, "--queue").stderr)
    assert notes == [False, True]


@pytest.mark.parametrize(
    ("command", "needless"),
    [
        ("--help", {"flask", "sqlalchemy", "numpy"}),
        ("jobs", {"sklearn", "numba", "matplotlib", "openpyxl"}),
    ],
)
def test_a_light_command_loads_nothing_heavy(installation, command, needless):
    installation.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    loaded = {line.rpartition(" ")[2] for line in installation.run(command).stderr.splitlines()}
    assert "click" in loaded
    assert not needless & loaded


def test_queued_work_is_done_by_the_workers_in_order(installation):
    installation.run("demo", "--queue")
    installation.run("train", "demo", "--accept-suggestions", "--queue")
    assert {job["state"] for job in installation.json("jobs")} == {"queued"}
    installation.work()
    wait_until_idle(installation)
    assert {label for row in installation.json("show", "demo")["map"] for label in row} == set(
        BASIC_LABELS
    )
    assert installation.sql(
        "SELECT name FROM recording JOIN analysis ON recording_id = recording.id ORDER BY name"
    ) == [("experiment.mp4",), ("visit.mp4",)]


def test_nothing_is_written_beside_a_data_folder_with_an_odd_name(installation):
    folder = installation.folder / "study #2? é;%20"
    installation.environment["FEMAP_DATA_DIR"] = str(folder)
    assert installation.run("demo", "--queue").stderr == ""
    assert list(installation.folder.iterdir()) == [folder]
    assert (folder / "broker.sqlite").stat().st_size > 0


def test_a_bad_setting_or_password_gets_a_message(installation):
    assert "at least 8" in installation.run("user", "add", "a", "--password-stdin", ok=False).stderr
    installation.environment["FEMAP_MAX_RECORDING_GB"] = "lots"
    assert "FEMAP_MAX_RECORDING_GB" in installation.run("jobs", ok=False).stderr
