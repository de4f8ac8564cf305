"""A pair, from a dropped folder to its figure and a correction."""

import shutil

from playwright.sync_api import expect

from tests.support.conversations import film_chat
from tests.support.steps import button, link, log_in
from tests.webapp.lab import open_lab
from webapp.database import db
from webapp.studies.service import own_study


def test_a_pair_in_one_video_is_imported_seen_and_corrected(
    installation, page, tmp_path, made_once
):
    (folder := tmp_path / "chats").mkdir()
    shutil.copy(made_once("chat", film_chat) / "chat.mp4", folder)
    rows = [
        "subject,file,pair,face",
        "ann,chat.mp4,A,left",
        "bob,chat.mp4,A,right",
        "cy,chat.mp4,B,",
    ]
    (folder / "manifest.csv").write_text("\n".join(rows))
    installation.add_account("ada")
    with open_lab(installation):
        study_id = own_study(None, "Chats").id
        db.session.commit()
    installation.serve_pages()
    log_in(page, installation, "ada")

    page.goto(f"{installation.url}/studies/{study_id}/import")
    page.locator("input[type=file]").set_input_files(folder)
    expect(page.locator(".preview")).to_contain_text("The pair “B” has only cy")
    button(page, "Import 2 files").click()
    expect(page.get_by_role("status")).to_have_text("Added 2; 0 already here; 0 failed.")
    page.goto(f"{installation.url}/studies/{study_id}/results/pairs")
    expect(page.locator("#pairs")).to_contain_text("Reading the faces")
    with open_lab(installation) as lab:
        lab.work()
    expect(page.locator("[data-column=Lag]")).to_have_text("0.8 s")

    link(page.locator("#pair-list"), "A").click()
    expect(page.locator(".pair-figure")).to_have_js_property("naturalWidth", 2100)
    page.get_by_label("Condition").first.fill("quarrel")
    button(page, "Save for ann").click()
    expect(page.locator("#pair-result")).to_contain_text("It has only ann")
