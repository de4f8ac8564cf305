"""The questions that an import or an upload asks, and deleting a study."""

import shutil

import cv2
from playwright.sync_api import expect

from femap.drawing import draw_frames
from tests.support.steps import button, link, log_in


def test_an_import_asks_before_it_doubles_or_brings_back_anyone(
    installation, page, tmp_path, visit_video, faceless_video
):
    folder = tmp_path / "spring"
    (folder / "day1").mkdir(parents=True)
    for name in ("day1/a.mp4", "b.mp4"):
        shutil.copy(visit_video, folder / name)
    shutil.copy(faceless_video, folder / "c.mp4")
    (folder / "notes.mp4").write_text("no video")
    rows = ["s1,day1/a.mp4,control", "s2,b.mp4,treated", "s3,notes.mp4,treated", "s4,c.mp4,"]
    (folder / "manifest.csv").write_text("\n".join(["subject,file,group", *rows]))
    (tmp_path / "first.csv").write_text(f"subject,file\ns4,{faceless_video}")
    installation.add_account("ada")
    installation.run("import", "first.csv", "--queue")
    installation.run("erase", "s4", "--yes")
    installation.serve_pages()
    log_in(page, installation, "ada")
    study = f"{installation.url}/studies/{installation.sql('SELECT id FROM study')[0].id}"

    def subjects():
        return installation.sql('SELECT code, "group" FROM subject ORDER BY code')

    page.goto(f"{study}/import")
    page.locator("input[type=file]").set_input_files(folder)
    expect(page.locator(".preview")).to_contain_text("same video as s1")
    expect(page.locator(".preview")).to_contain_text("“s4” was erased")
    button(page, "Import 3 files").click()
    expect(page.get_by_role("status")).to_contain_text("1 left out unless you say yes; 1 failed")
    assert subjects() == [("s1", "control")]
    assert installation.sql("SELECT source_folder FROM recording") == [("spring/day1",)]
    button(page, "Yes, add it").click()
    expect(page.get_by_role("status")).to_have_text("Added 2; 0 already here; 1 failed.")

    (folder / "b.mp4").rename(folder / "renamed.mp4")
    (folder / "manifest.csv").write_text("subject,file,offset\ns2,renamed.mp4,-2.5\ns4,c.mp4")
    page.locator("input[type=file]").set_input_files(folder)
    expect(page.locator(".preview")).to_contain_text("1 of the files is here already")
    page.get_by_label("Import their rows all the same").check()
    button(page, "Import 2 files").click()
    expect(page.get_by_role("status")).to_contain_text("Added 1; 1 already here")
    assert subjects() == [("s1", "control"), ("s2", "treated"), ("s4", None)]
    assert installation.sql("SELECT seconds FROM clock_offset") == [(-2.5,)]

    ((s4,),) = installation.sql("SELECT id FROM subject WHERE code = 's4'")
    page.goto(f"{installation.url}/subjects/{s4}")
    page.locator("input[type=file]").set_input_files(visit_video)
    button(page, "Upload 1 file").click()
    expect(page.locator(".outcome")).to_contain_text("stored for s1, s2. Does it show s4 too?")
    button(page, "Yes, add it").click()
    expect(page.locator(".files li")).to_have_count(0)
    assert len(installation.sql("SELECT id FROM recording")) == 4

    page.goto(study)
    link(page, "People").click()
    page.get_by_label("Type its name to confirm").fill("My study")
    button(page, "Delete for good").click()
    expect(page.locator("#notices")).to_contain_text("The study has been deleted")
    assert subjects() == list((installation.data / "subjects").iterdir()) == []


def test_an_archive_is_imported_for_measures_with_or_without_a_manifest(
    installation, page, tmp_path, visit_video, faceless_video
):
    folder = tmp_path / "archive"
    (folder / 'Ann, "A"').mkdir(parents=True)
    shutil.copy(visit_video, folder / 'Ann, "A"' / "s1_talk.MP4")
    shutil.copy(faceless_video, folder / "s2_talk.mp4")
    (folder / "._s2_talk.mp4").write_text("left by macOS")
    installation.add_account("ada")
    installation.serve_pages()
    log_in(page, installation, "ada")
    link(page, "Start a study").click()
    page.get_by_label("Study's name").fill("Archive")
    button(page, "Create the study").click()
    link(page, "Import a folder").click()
    page.wait_for_load_state()
    codes, uses = (page.locator(f".preview td:nth-child({n})") for n in (2, 5))

    page.locator("input[type=file]").set_input_files(folder)
    expect(codes).to_have_text(['Ann, "A"', "s2_talk"])
    page.locator("#import select").select_option("None: the name up to “_” is the subject")
    expect(codes).to_have_text(["s1", "s2"])
    expect(uses).to_have_text(["analysis"] * 2)

    (folder / "manifest.csv").write_text("subject,file\ns2,s2_talk.mp4")
    page.locator("input[type=file]").set_input_files(folder)
    expect(uses).to_have_text(["mixed calibration"])
    page.get_by_label("Measure them instead").check()
    button(page, "Import 1 file").click()
    expect(page.get_by_role("status")).to_contain_text("Added 1")
    assert installation.sql("SELECT name FROM recording WHERE for_analysis") == [("s2_talk.mp4",)]


def drop(page, *paths):
    """Drop files and folders as from a file manager, which a page's own script cannot imitate."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 300, "data": data})


def test_a_dropped_folder_gives_groups_subjects_and_stills(
    installation, page, tmp_path, visit_video, faceless_video
):
    def make(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"Notes on {name}, by Ann.\nNothing else.")

    make("trial/README.txt", "trial/poster.png", "trial/.trash/old/a.mp4")
    videos = {"control/c1": visit_video, "control/c2": faceless_video, "treated/t1": None}
    for name, source in videos.items():
        make(path := f"trial/{name}/video.mp4")
        if source:
            shutil.copy(source, tmp_path / path)
    installation.add_account("ada")
    installation.serve_pages()
    log_in(page, installation, "ada")
    link(page, "Start a study").click()
    page.get_by_label("Study's name").fill("Trial")
    button(page, "Create the study").click()
    link(page, "Import a folder").click()
    page.wait_for_url("**/import")
    codes, status = page.locator(".preview td:nth-child(2)"), page.get_by_role("status")

    drop(page, tmp_path / "trial")
    expect(codes).to_have_text(["c1", "c2", "t1"])
    expect(status).to_be_empty()
    button(page, "Import 3 files").click()
    expect(status).to_have_text("Added 2; 0 already here; 1 failed.")
    subjects = installation.sql('SELECT code, "group" FROM subject ORDER BY code')
    assert subjects == [("c1", "control"), ("c2", "control")]

    make("visits/p1/pre/a.mp4", "visits/p1/post/a.mp4", "visits/p2/pre/a.mp4", "visits/list.csv")
    drop(page, tmp_path / "visits")
    expect(codes).to_have_text(["p1", "p1", "p2"])
    expect(status).to_contain_text("visits/list.csv is not used as a manifest")
    page.locator("#import select").select_option(index=2)
    expect(codes).to_have_text(["p1-post", "p1-pre", "p2-pre"])

    (tmp_path / "visits" / "who.txt").write_text("subject\tfile\nq9\tp1/pre/a.mp4")
    drop(page, tmp_path / "visits")
    expect(codes).to_have_text(["q9"])

    make(*(f"many/{number}.jpg" for number in range(120)))  # more than a browser lists at once
    drop(page, tmp_path / "many")
    expect(codes).to_have_count(120)

    for person, code in enumerate(("s1", "s2")):
        (tmp_path / code).mkdir()
        picture = next(iter(draw_frames([("neutral", 1)], person)))
        cv2.imwrite(str(tmp_path / code / "face.png"), picture)
    drop(page, tmp_path / "s1", tmp_path / "s2")
    expect(codes).to_have_text(["s1", "s2"])
    button(page, "Import 2 files").click()
    expect(status).to_have_text("Added 2; 0 already here; 0 failed.")
    assert len(installation.sql("SELECT id FROM recording WHERE is_still AND for_analysis")) == 2


def test_a_folder_that_is_dropped_on_a_subject_gives_its_files(
    installation, page, tmp_path, visit_video, faceless_video
):
    (folder := tmp_path / "p01" / "day1").mkdir(parents=True)
    shutil.copy(visit_video, folder / "happy.mp4")
    (folder / ".DS_Store").write_text("left by macOS")
    (tmp_path / "first.csv").write_text(f"subject,file\np01,{faceless_video}")
    installation.add_account("ada")
    installation.run("import", "first.csv", "--queue")
    installation.serve_pages()
    log_in(page, installation, "ada")
    page.goto(f"{installation.url}/subjects/{installation.sql('SELECT id FROM subject')[0].id}")
    drop(page, folder.parent)
    expect(page.locator(".files .name")).to_have_text(["happy.mp4"])
    button(page, "Upload 1 file").click()
    expect(page.locator(".files li")).to_have_count(0)
    assert ("happy.mp4",) in installation.sql("SELECT name FROM recording")
