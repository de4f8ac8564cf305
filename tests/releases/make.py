"""Have a release store a small study of a drawn face, and keep it with that release's outputs.

    python -m tests.releases.make CHECKOUT/.venv/bin/femap

writes a folder beside this file, named by the release's version, which the tests then find:

- `stored.tar.xz`: the data folder, its backup, a model file, and a video that is not stored
- `expected/`: the release's tables and JSON, and its frames and measures of that video
"""

import argparse
import json
import shutil
import tarfile
import tempfile
from pathlib import Path

import cv2
import numpy as np

from engine.video.encoder import write_mp4
from femap.drawing import draw_face, draw_frames
from tests.support.installation import Installation
from tests.support.visitor import Visitor, wait_until_idle

STUDY = "Première étude"
MANIFEST = f"""\
study,subject,file,expression,pattern,purpose,visit,group,consent_date,consent_scope,keep_until
{STUDY},p01,neutral.mp4,neutral,held,,first,patients,2026-03-01,"research, not teaching",2999-12-31
{STUDY},p01,happiness.mp4,happiness,alternating,,first,,,,
{STUDY},p01,surprise.mp4,surprise,alternating,,first,,,,
{STUDY},p01,visit.mp4,,,analysis,second,,,,
{STUDY},p02,still.jpg,neutral,held,,,controls,2026-04-02,research,
{STUDY},p03,p03-neutral.mp4,neutral,held,,first,controls,2026-04-03,research,
{STUDY},p03,p03-happiness.mp4,happiness,alternating,,first,,,,
{STUDY},p03,p03-visit.mp4,,,analysis,second,,,,
"""
MARKERS = "name,start,end,subject\ncomedy,0.3,1.5,p01\ncomedy,0.4,1.5,p03\nhorror,1.6,2.8,\n"
SIZE = (320, 240)
RATER = 1
# The first two are made again when they are missing, and the queue names the machine.
LEFT_OUT = shutil.ignore_patterns("secret", "*.lock", "broker.sqlite*")


def draw(folder):
    """Briefly, since each stored face takes about 5 kB."""

    def write(name, script, blank=0, person=0):
        frames = list(draw_frames(script, size=SIZE, person=person))
        frames += [np.full_like(frames[0], 120)] * blank
        write_mp4(folder / name, enumerate(frames), SIZE, 10, 28)

    rest = ("neutral", 0.5)
    write("neutral.mp4", [("neutral", 1.5)])
    for expression in ("happiness", "surprise"):
        pose = (expression, 0.9)
        write(f"{expression}.mp4", [rest, pose, ("neutral", 0.9), pose, rest])
    write("visit.mp4", [rest, ("happiness", 0.8), rest, ("surprise", 0.8), ("disgust", 0.8)], 4)
    write("new.mp4", [rest, ("surprise", 1), rest, ("happiness", 1), rest])
    smile = ("happiness", 0.9)
    write("p03-neutral.mp4", [("neutral", 1)], person=2)
    write("p03-happiness.mp4", [rest, smile, ("neutral", 0.9), smile, rest], person=2)
    write("p03-visit.mp4", [rest, smile, ("neutral", 1.6)], person=2)
    cv2.imwrite(str(folder / "still.jpg"), draw_face(person=1))
    (folder / "manifest.csv").write_text(MANIFEST, encoding="utf-8")
    (folder / "stimuli.csv").write_text(MARKERS)


def only(release, query, **values):
    ((value,),) = release.sql(query, **values)
    return value


def label(release, ada, ben, subject):
    """Leaves one of each thing that a person can decide about categories."""
    latest = "SELECT id FROM tree WHERE subject_id = :subject ORDER BY chosen_at DESC LIMIT 1"
    tree = only(release, latest, subject=subject)
    in_tree = "SELECT id, path, counts FROM category WHERE tree_id = :tree AND"
    neutral, happiness, surprise = (
        release.sql(f"{in_tree} NOT is_split AND suggestion = :name", tree=tree, name=name)[0]
        for name in ("neutral", "happiness", "surprise")
    )

    def split(category):
        ada.do(f"/categories/{category.id}/split")
        wait_until_idle(release, seconds=900)
        halves = release.sql(f"{in_tree} path LIKE :path", tree=tree, path=f"{category.path}_")
        return [half.id for half in sorted(halves, key=lambda half: sum(json.loads(half.counts)))]

    excluded, kept = split(neutral)  # the smaller half comes first
    ada.do(f"/categories/{split(happiness)[0]}/merge")
    ada.do(f"/categories/{surprise.id}/label", label="startled")
    ada.do(f"/categories/{happiness.id}/label", label="happiness")
    ada.do(f"/trees/{tree}/accept")
    ben.do(f"/categories/{kept}/rating", label="neutral")
    ben.do(f"/categories/{happiness.id}/rating", label="happiness")
    ben.do(f"/categories/{surprise.id}/rating", label="fear")
    ada.do(f"/categories/{surprise.id}/settle", label="startled")
    ada.do(f"/categories/{excluded}/exclude", excluded="yes")  # last: a test undoes it
    return tree


def correct_a_take(release, ada, subject):
    smiles = only(release, "SELECT id FROM recording WHERE name = 'happiness.mp4'")
    takes = only(release, "SELECT takes FROM tree WHERE subject_id = :subject", subject=subject)
    start, end = json.loads(takes)[smiles][0]
    ada.do(f"/recordings/{smiles}/takes", take=[start, end], start=start / 10, end=(end - 1) / 10)
    wait_until_idle(release, seconds=900)


def work(release):
    """Does the study. Returns its rows' ids, and by name the addresses and answers of its JSON."""
    release.add_account("ada")
    release.add_account("ben")
    release.run("import", "manifest.csv")
    release.sql("UPDATE recording SET source_folder = '/study'")  # not this machine's
    release.sql("VACUUM")
    release.run("train", "p03", "--accept-suggestions")
    release.serve()
    ada, ben = Visitor(release, "ada"), Visitor(release, "ben")
    study = only(release, "SELECT id FROM study")
    subject = only(release, "SELECT id FROM subject WHERE code = 'p01'")
    visit = only(release, "SELECT id FROM recording WHERE name = 'visit.mp4'")

    ada.do(f"/studies/{study}/invitations", role=RATER)
    ben.post(f"/join/{only(release, 'SELECT id FROM invitation')}", page=True)
    correct_a_take(release, ada, subject)
    tree = label(release, ada, ben, subject)
    ada.do(f"/subjects/{subject}/femap")
    wait_until_idle(release, seconds=900)
    ada.do(f"/recordings/{visit}/analyse")
    wait_until_idle(release, seconds=900)

    release.run("markers", STUDY, "stimuli.csv")
    ada.do(f"/recordings/{visit}/marker", name="door slams", start=2.9, end=3.6)
    ada.do(f"/recordings/{visit}/reference", name="happiness", start=0.5, end=1.3)
    ada.do(f"/recordings/{visit}/reference", name="startled", start=1.8, end=2.6)
    ada.do(f"/recordings/{visit}/offset", offset=0.1)
    ada.do(f"/recordings/{visit}/mirrored", mirrored="on")
    release.run("confirm", "p01", "visit.mp4")
    ada.do(f"/studies/{study}/results/settings", baseline=0.3, start=0, min_usable=50)
    ada.do(f"/subjects/{subject}/evaluation")
    ada.get(f"/recordings/{visit}")  # asks for the preview
    wait_until_idle(release, seconds=900)
    ada.get(f"/studies/{study}/results")  # which stores them
    assert release.sql("SELECT kind, message FROM job WHERE state != 'done'") == []

    ids = {"study": study, "subject": subject, "tree": tree, "visit": visit}
    ids["model"] = only(release, "SELECT id FROM model WHERE subject_id = :id", id=subject)
    ids["analysis"] = only(release, "SELECT id FROM analysis WHERE recording_id = :id", id=visit)
    return ids, {
        "map": ada.get(f"/models/{ids['model']}/map.json").json,
        "timeline": ada.get(f"/analyses/{ids['analysis']}/timeline.json").json,
        "evaluation": ada.get(f"/subjects/{subject}/evaluation.json").json,
    }


def pack(folder, target):
    """In one archive, so that what the data folder and the backup share is compressed once."""

    def anonymous(member):
        member.uid = member.gid = 0
        member.uname = member.gname = ""
        return member

    for file in filter(Path.is_file, folder.rglob("*")):
        assert bytes(folder.parent) not in file.read_bytes(), f"{file} holds a local path"
    with tarfile.open(target, "w:xz", preset=9) as archive:
        for path in sorted(folder.iterdir()):
            archive.add(path, path.name, filter=anonymous)


def make(command, folder):
    release = Installation(folder)
    release.command = command
    version = release.run("--version").stdout.split()[-1]
    target = Path(__file__).parent / version
    if target.exists():
        raise SystemExit(f"{target} exists. What a release has stored never changes.")
    draw(folder)
    try:
        ids, answers = work(release)
    finally:
        release.stop()

    (stored := folder / "stored").mkdir()
    (expected := folder / "expected").mkdir()
    for name, answer in (answers | {"ids": ids, "show": release.json("show", "p01")}).items():
        (expected / f"{name}.json").write_text(json.dumps(answer) + "\n")
    release.run("export", STUDY, "export")
    shutil.copytree(
        folder / "export",
        expected / "export",
        ignore=lambda _, names: [n for n in names if not n.endswith(".csv") or "codebook" in n],
    )
    release.run("backup", stored / "backup.zip")
    shutil.copytree(release.data, stored / "data", ignore=LEFT_OUT)
    shutil.copy(folder / "new.mp4", stored)
    release.run("save", "p01", model := stored / "p01.femap")
    release.run("measure", "new.mp4", "--rest", model, "--csv", expected / "new-measures.csv")
    release.run("analyze", "p01", "new.mp4", "--csv", expected / "new.csv")

    shutil.copytree(expected, target / "expected")
    pack(stored, target / "stored.tar.xz")
    print(target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("command", type=Path, help="the release's own `femap`")
    command = str(parser.parse_args().command.absolute())
    with tempfile.TemporaryDirectory() as name:
        make(command, Path(name))
