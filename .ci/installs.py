"""Checks that the Pythons, systems and dependency ranges in pyproject.toml are true.

`wheels` resolves for every declared system. The others install the built wheel outside the
checkout, and take an actor of $FEMAP_TEST_DATA/spoken from import to a frame table: `oldest` on the
oldest Python with the lowest dependencies, `newest` on the newest that this machine has, and
`between` on each of the rest. `oldest` and `newest` also run the library and a sample of the tests.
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
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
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
CHECKS = ("oldest", "newest", "between", "wheels")  # the longest first, so that no core idles
ACTOR, CLIP, CLIP_LABEL = "a01", "01-04-03_01.mp4", "happiness"
# Neutral, sadness and happiness in two other sentences. Accuracy is the benchmarks' concern.
CALIBRATION = [f"01-0{sentence}-0{label}_01.mp4" for sentence, label in product("12", "123")]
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

Check = Callable[[], Iterator[str]]
"""Yields the lines of its report, and raises `CheckError` if it fails."""


class CheckError(Exception):
    """A check failed, for the reason in the message."""


def run(*command: str | Path, folder: Path = ROOT, stdin: str = "", **variables: str) -> str:
    """Return a command's output, and fail the check if it fails or prints a traceback."""
    # Without cached bytecode, each command would compile the libraries anew.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | variables
    done = subprocess.run(
        command, cwd=folder, env=environment, input=stdin, capture_output=True, text=True
    )
    if done.returncode or "Traceback" in done.stderr:
        raise CheckError(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def uv(*arguments: str | Path, stdin: str = "") -> str:
    return run(find_uv_bin(), *arguments, stdin=stdin, MACOSX_DEPLOYMENT_TARGET=MACOS)


def check_wheels() -> Iterator[str]:
    for python, platform in product(PYTHONS, PLATFORMS):
        resolve = ["pip", "compile", "--python", sys.executable]
        resolve += ["--python-version", python, "--python-platform", platform]
        # pip takes the newest release even if it must compile it, so that one needs the wheel.
        chosen = uv(*resolve, "--extra", "server", PROJECT)
        uv(*resolve, "--only-binary", ":all:", "-", stdin=chosen)
    yield f"Python {', '.join(PYTHONS)}: wheels for {', '.join(PLATFORMS)}"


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


def install(folder: Path, python: Path, resolution: str, wheel: Path) -> Path:
    """Install the wheel in a new environment, and return that environment's Python."""
    environment = folder / "environment"
    uv("venv", "--python", python, environment)
    command = ["pip", "install", "--python", str(environment), "--only-binary", ":all:"]
    # From pyproject.toml, since to the resolver a wheel's dependencies are not direct ones.
    uv(*command, "--resolution", resolution, "--extra", "server", "--requirement", PROJECT)
    uv(*command, "--no-deps", wheel)
    uv("pip", "check", "--python", environment)
    return environment / "bin" / "python"


def check_frame_table(femap: Path, folder: Path) -> str:
    clips = Path(os.environ["FEMAP_TEST_DATA"]).resolve() / "spoken"
    with (clips / "manifest.csv").open() as source, (folder / "actor.csv").open("w") as target:
        rows = csv.DictReader(source)
        manifest = csv.DictWriter(target, rows.fieldnames or ())
        manifest.writeheader()
        for row in rows:
            if row["file"] in CALIBRATION:
                manifest.writerow(row | {"file": clips / row["file"]})

    # A models folder of its own, so that this environment's pip has to fill it.
    places = {"FEMAP_DATA_DIR": str(folder / "data"), "FEMAP_MODELS_DIR": str(folder / "models")}
    for arguments in (
        ("import", "actor.csv"),
        ("train", ACTOR, "--accept-suggestions"),
        ("analyze", ACTOR, str(clips / CLIP), "--csv", "frames.csv"),
        ("export", "My study", "export"),
    ):
        run(femap, *arguments, folder=folder, **places)

    with (folder / "frames.csv").open() as table:
        labels = Counter(row["label"] for row in csv.DictReader(table) if row["method"] == "femap")
    if max(labels, key=labels.__getitem__, default=None) != CLIP_LABEL:
        raise CheckError(f"{CLIP} shows {CLIP_LABEL}, but its frames are labelled {dict(labels)}.")
    return f"{CLIP}: {dict(labels)}"


def check_library(python: Path, folder: Path) -> str:
    """Check that the library gives the labels that `check_frame_table` left in `folder`."""
    (home := folder / "home").mkdir()
    clip = Path(os.environ["FEMAP_TEST_DATA"]).resolve() / "spoken" / CLIP
    places = {"HOME": str(home), "XDG_DATA_HOME": str(home / "data")}
    places |= {"FEMAP_MODELS_DIR": str(folder / "models"), "MPLCONFIGDIR": str(folder / "plots")}
    episodes = run(python, "-", clip, folder=folder, stdin=NOTEBOOK, **places)
    if left := [path for path in home.rglob("*") if "femap" in path.name]:
        raise CheckError(f"The library left {left[0]} behind.")
    return episodes.rstrip()


def check_sample(python: Path, folder: Path, *options: str) -> str:
    pins = uv("pip", "freeze", "--python", python)
    tools = ("hypothesis", "pytest", "pytest-xdist")  # fixtures ask for its `worker_id`
    uv("pip", "install", "--python", python, "--constraint", "-", *tools, stdin=pins)
    shutil.copytree(ROOT / "tests", folder / "tests")
    shutil.copy(PROJECT, folder)
    # In one process: on a busy machine, xdist interrupts a worker that is slow to leave, and that
    # prints a traceback.
    pytest = ("-m", "pytest", "--quiet", *options)
    report = run(python, *pytest, *SAMPLE, folder=folder, FEMAP_MODELS_DIR=str(folder / "models"))
    return report.splitlines()[-1]


def check_install(kind: str, interpreter: Path, wheel: Path) -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="femap-install-") as name:
        folder = Path(name)
        resolution = "lowest-direct" if kind == "oldest" else "highest"
        python = install(folder, interpreter, resolution, wheel)
        packages = uv("pip", "freeze", "--python", python).split()
        yield " ".join([run(python, "--version").strip(), *packages])
        yield check_frame_table(python.with_name("femap"), folder)
        if kind != "between":
            yield check_library(python, folder)
            # Old libraries call what their own, newer dependencies have deprecated.
            yield check_sample(python, folder, *(("-W", "default") if kind == "oldest" else ()))


def install_checks(kinds: list[str], folder: Path) -> dict[str, Check]:
    """Build the wheel in `folder`, and return a check for each Python of these kinds, by name."""
    if not os.environ.get("FEMAP_TEST_DATA"):
        sys.exit("FEMAP_TEST_DATA must name the recordings with known answers.")
    found = interpreters()
    absent = [each for each in PYTHONS if f"python{each}" not in (path.name for path in found)]
    if not found or ("oldest" in kinds and PYTHONS[0] in absent):
        sys.exit(f"Python {PYTHONS[0]} is neither on the PATH nor in pyenv.")
    if absent:
        print(f"Not tried, since this machine lacks it: Python {', '.join(absent)}", flush=True)
    older = [path for path in found[:-1] if path.name != f"python{PYTHONS[0]}"]
    pythons = {"oldest": found[:1], "newest": found[-1:], "between": older}
    wheel = build_wheel(folder)
    return {
        f"{kind}, {python.name}": partial(check_install, kind, python, wheel)
        for kind in kinds
        for python in pythons[kind]
    }


def outcome(name: str, check: Check) -> tuple[bool, str]:
    """Run a check, and return whether it passed and its report."""
    start, lines, passed = time.monotonic(), [], True
    try:
        for line in check():
            lines.append(f"{time.monotonic() - start:4.0f} s  {line}")
    except CheckError as error:
        lines.append(str(error))
        passed = False
    verdict = f"{name}: {'passed' if passed else 'FAILED'} in {time.monotonic() - start:.0f} s"
    return passed, "\n".join([*lines, verdict])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CHECKS, default=CHECKS)
    chosen, failed = parser.parse_args().only, False
    with (
        tempfile.TemporaryDirectory(prefix="femap-wheel-") as folder,
        ThreadPoolExecutor(os.cpu_count()) as pool,
    ):
        kinds = [kind for kind in chosen if kind != "wheels"]
        checks = install_checks(kinds, Path(folder)) if kinds else {}
        if "wheels" in chosen:
            checks["wheels"] = check_wheels
        for done in as_completed([pool.submit(outcome, *each) for each in checks.items()]):
            passed, report = done.result()
            print(report, end="\n\n", flush=True)
            failed |= not passed
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
