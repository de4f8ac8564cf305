"""Checks that the Pythons, systems and dependency ranges in pyproject.toml are true.

`wheels` resolves for every declared system. `oldest` and `newest` install the built wheel outside
the checkout, take an actor of $FEMAP_TEST_DATA/spoken from import to a frame table, and run a
sample of the tests on it.
"""

import argparse
import csv
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter
from itertools import product
from pathlib import Path

from packaging.specifiers import SpecifierSet
from uv import find_uv_bin

ROOT = Path(__file__).resolve().parent.parent
PROJECT = ROOT / "pyproject.toml"
DECLARED = SpecifierSet(tomllib.loads(PROJECT.read_text())["project"]["requires-python"])
PYTHONS = list(DECLARED.filter(f"3.{minor}" for minor in range(50)))

# The oldest systems that the README names.
MACOS = "14.0"
PLATFORMS = (
    "x86_64-pc-windows-msvc",
    "aarch64-apple-darwin",
    "x86_64-apple-darwin",
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
)
ACTOR, HELD_OUT_SENTENCE, CLIP, CLIP_LABEL = "a01", "01-04-", "01-04-03_01.mp4", "happiness"
# What leans most on the libraries, and commands do not reach: odd video, forms, tables, the schema.
SAMPLE = (
    "tests/engine/video",
    "tests/webapp/test_export.py",
    "tests/webapp/test_schema.py",
    "tests/webapp/test_security.py",
)
NOTEBOOK = """
import sys, femap, pandas
model = femap.calibrate("actor.csv")
model.save("actor.femap")
frames = femap.load("actor.femap").analyze(sys.argv[1])
model.plot_map(), femap.plot_timeline(frames)
stored = pandas.read_csv("frames.csv").query("method == 'femap'")
own, apps = (table.label.fillna("").tolist() for table in (frames, stored))
assert own == apps, f"The library and the app disagree: {own}, {apps}"
print(femap.episodes(frames)[["label", "start_s", "end_s"]].to_string())
"""


def run(*command: str | Path, folder: Path = ROOT, stdin: str = "", **variables: str) -> str:
    """A command's output. If it fails, so does the check."""
    # Without cached bytecode, each command would compile the libraries anew.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | variables
    done = subprocess.run(
        command, cwd=folder, env=environment, input=stdin, capture_output=True, text=True
    )
    # On a busy machine, xdist interrupts a worker that is slow to leave, which prints one.
    has_crashed = "Traceback" in done.stderr and "pytest" not in command
    if done.returncode or has_crashed:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def uv(*arguments: str | Path, stdin: str = "") -> str:
    return run(find_uv_bin(), *arguments, stdin=stdin, MACOSX_DEPLOYMENT_TARGET=MACOS)


def check_wheels() -> None:
    for python, platform in product(PYTHONS, PLATFORMS):
        resolve = ["pip", "compile", "--python", sys.executable]
        resolve += ["--python-version", python, "--python-platform", platform]
        # pip takes the newest release even if it must compile it, so that one needs the wheel.
        chosen = uv(*resolve, "--extra", "server", PROJECT)
        uv(*resolve, "--only-binary", ":all:", "-", stdin=chosen)
    print(f"Python {', '.join(PYTHONS)}: wheels for {', '.join(PLATFORMS)}")


def interpreters() -> list[Path]:
    """One for each declared Python that is on the PATH or in pyenv, oldest first."""
    folders = os.get_exec_path()
    if shutil.which("pyenv"):
        # Its shims run only the version that is selected.
        root = Path(run("pyenv", "root").strip())
        folders = [folder for folder in folders if Path(folder) != root / "shims"]
        folders += map(str, sorted(root.glob("versions/*/bin")))
    found = (shutil.which(f"python{each}", path=os.pathsep.join(folders)) for each in PYTHONS)
    return [Path(path) for path in found if path]


def build_wheel(folder: Path) -> Path:
    # By way of the source archive, so that nothing left in build/ gets in.
    uv("build", "--python", sys.executable, "--out-dir", folder)
    return next(folder.glob("*.whl"))


def install(folder: Path, python: Path, resolution: str) -> Path:
    """The `femap` command of a new environment."""
    environment = folder / "environment"
    uv("venv", "--python", python, environment)
    command = ["pip", "install", "--python", str(environment), "--only-binary", ":all:"]
    # From pyproject.toml, since to the resolver a wheel's dependencies are not direct ones.
    uv(*command, "--resolution", resolution, "--extra", "server", "--requirement", PROJECT)
    uv(*command, "--no-deps", build_wheel(folder))
    uv("pip", "check", "--python", environment)
    print(run(python, "--version").strip(), *uv("pip", "freeze", "--python", environment).split())
    return environment / "bin" / "femap"


def check_frame_table(femap: Path, folder: Path) -> None:
    clips = Path(os.environ["FEMAP_TEST_DATA"]).resolve() / "spoken"
    with (clips / "manifest.csv").open() as source, (folder / "actor.csv").open("w") as target:
        rows = csv.DictReader(source)
        manifest = csv.DictWriter(target, rows.fieldnames or ())
        manifest.writeheader()
        for row in rows:
            if row["subject"] == ACTOR and not row["file"].startswith(HELD_OUT_SENTENCE):
                manifest.writerow(row | {"file": clips / row["file"]})

    # A models folder of its own, so that this environment's pip has to fill it.
    places = {"FEMAP_DATA_DIR": str(folder / "data"), "FEMAP_MODELS_DIR": str(folder / "models")}
    for arguments in (
        ("import", "actor.csv"),
        ("train", ACTOR, "--accept-suggestions"),
        ("analyze", ACTOR, str(clips / CLIP), "--csv", "frames.csv"),
        ("export", "My study", "export"),
    ):
        run(femap, *arguments, folder=folder, stdin="", **places)

    with (folder / "frames.csv").open() as table:
        labels = Counter(row["label"] for row in csv.DictReader(table) if row["method"] == "femap")
    if max(labels, key=labels.__getitem__, default=None) != CLIP_LABEL:
        sys.exit(f"{CLIP} shows {CLIP_LABEL}, but its frames are labelled {dict(labels)}.")
    print(f"{CLIP}: {dict(labels)}")


def check_library(python: Path, folder: Path) -> None:
    """Run after `check_frame_table`, whose manifest and rows it uses."""
    (home := folder / "home").mkdir()
    clip = Path(os.environ["FEMAP_TEST_DATA"]).resolve() / "spoken" / CLIP
    places = {"HOME": str(home), "XDG_DATA_HOME": str(home / "data")}
    places |= {"FEMAP_MODELS_DIR": str(folder / "models"), "MPLCONFIGDIR": str(folder / "plots")}
    print(run(python, "-", clip, folder=folder, stdin=NOTEBOOK, **places).strip())
    if left := [path for path in home.rglob("*") if "femap" in path.name]:
        sys.exit(f"The library left {left[0]} behind.")


def check_sample(python: Path, folder: Path, *options: str) -> None:
    pins = uv("pip", "freeze", "--python", python)
    tools = ("hypothesis", "pytest", "pytest-xdist")
    uv("pip", "install", "--python", python, "--constraint", "-", *tools, stdin=pins)
    shutil.copytree(ROOT / "tests", folder / "tests")
    shutil.copy(PROJECT, folder)
    pytest = ("-m", "pytest", "--quiet", "--numprocesses", "2", "--dist", "worksteal", *options)
    report = run(python, *pytest, *SAMPLE, folder=folder, FEMAP_MODELS_DIR=str(folder / "models"))
    print(report.splitlines()[-1])


def check_install(end: str) -> None:
    if not os.environ.get("FEMAP_TEST_DATA"):
        sys.exit("FEMAP_TEST_DATA must name the recordings with known answers.")
    found = interpreters()
    if not found or (end == "oldest" and found[0].name != f"python{PYTHONS[0]}"):
        sys.exit(f"Python {PYTHONS[0]} is neither on the PATH nor in pyenv.")
    python, resolution = (found[0], "lowest-direct") if end == "oldest" else (found[-1], "highest")
    with tempfile.TemporaryDirectory(prefix="femap-install-") as name:
        folder = Path(name)
        femap = install(folder, python, resolution)
        check_frame_table(femap, folder)
        check_library(femap.with_name("python"), folder)
        # Old libraries call what their own, newer dependencies have deprecated.
        options = ("-W", "default") if end == "oldest" else ()
        check_sample(femap.with_name("python"), folder, *options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["wheels", "oldest", "newest"])
    check, start = parser.parse_args().check, time.monotonic()
    if check == "wheels":
        check_wheels()
    else:
        check_install(check)
    print(f"{check}: passed in {time.monotonic() - start:.0f} s")
