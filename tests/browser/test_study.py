"""A whole study: three people, two visits, two raters, stimuli, an export and a withdrawal."""

import io
import zipfile

import pandas as pd
import pytest
from playwright.sync_api import expect

from femap.drawing import write_video
from tests.support.steps import button, create_account, downloaded, link, log_in

REST = ("neutral", 0.8)
FILMS = [REST, ("happiness", 2), REST, ("surprise", 2), REST]


@pytest.fixture
def folder(tmp_path):
    """Videos, with a manifest as a spreadsheet on Windows saves it."""
    folder = tmp_path / "spring"
    rows = ["Spring study", "", "Subject;File;Expression;Purpose;Visit;Group;Keep until"]
    for person, (code, group) in enumerate(
        [("s1", "control"), ("s2", "control"), ("s3", "treated")]
    ):
        (folder / code).mkdir(parents=True)
        for name, expression in (("Happy", "happiness"), ("Surprised", "surprise")):
            write_video(folder / code / f"{name}.mp4", [REST, (expression, 1)] * 3 + [REST], person)
            year = 2020 if code == "s3" else 2999
            rows.append(f"{code};{code}\\{name}.mp4;{name};;1;{group};{year}-01-31")
        for visit in (1, 2):
            write_video(folder / code / f"films{visit}.mp4", FILMS, person, seed=visit)
            rows.append(f"{code};{code}\\films{visit}.mp4;;Analysis;{visit};;")
    rows.append("s4;s4\\lost.mp4;;;;;")
    (folder / "manifest.csv").write_text("\r\n".join(rows), "utf-8-sig")
    return folder


def test_a_whole_study(installation, open_page, folder):
    installation.add_account("ada")
    installation.serve()
    page = open_page()
    log_in(page, installation, "ada")
    link(page, "Start a study").click()
    page.get_by_label("Study's name").fill("Spring")
    button(page, "Create the study").click()

    import_folder(page, folder, installation)
    expect(page.locator("#subjects tr", has_text="Label the categories")).to_have_count(3)
    expect(page.locator("#subjects tr", has_text="s3")).to_contain_text("ended 2020-01-31")
    suggested = [suggestions(page, code) for code in ("s1", "s2")]
    # Raters are not shown a subject whose consent has ended.
    link(page.locator("#subjects tr", has_text="s3"), "Label the categories").click()
    page.wait_for_load_state()
    button(page, "Accept all suggestions").click()
    expect(button(page, "Train")).to_be_enabled()
    link(page, "Spring").click()

    rate(page, open_page(), "rita", suggested)
    rate(page, open_page(), "rolf", [["fear", *suggested[0][1:]], *suggested[1:]])
    link(page, "Agreement").click()
    assert 0.6 < float(page.locator(".kappa").inner_text()) < 1
    page.locator(".category").get_by_role("button", name=suggested[0][0]).click()
    expect(page.get_by_role("status")).to_contain_text("1 of 1 disagreement")

    link(page, "Go on to training").click()
    button(page, "Train (3)").click()
    expect(page.locator("#subjects tr", has_text="2 recordings analysed")).to_have_count(3)
    button(page, "Evaluate (3)").click()
    expect(page.locator("#subjects tbody tr", has_text="%")).to_have_count(3)
    link(page, "Gallery").click()
    expect(page.locator(".gallery img")).to_have_count(3)

    link(page, "Results").click()
    page.wait_for_load_state()
    markers = {
        "name": "markers.csv",
        "mimeType": "text/csv",
        "buffer": b"name,start,end\ncomedy,1.3,2.8\nhorror,4.1,5.6",
    }
    page.get_by_label("Table of markers").set_input_files(markers)
    button(page, "Import markers").click()
    expect(page.locator("#contrasts")).to_contain_text("horror − comedy")
    page.get_by_label("Compare").first.select_option("visit")
    expect(page.locator("#contrasts")).to_contain_text("2 − 1, comedy")
    link(page, "Time per label").click()
    expect(page.locator(".comparison tr", has_text="comedy")).to_have_count(1)
    expect(page.locator("#due")).to_contain_text("past their keep-until date: s3")
    page.wait_for_function("() => document.querySelector('.result-figure').naturalWidth > 0")
    summary = exported(page, "summary.csv").query(
        "method == 'femap' and share > 0.5 and stimulus.isin(['comedy', 'horror'])"
    )
    assert summary.groupby(["stimulus", "label"]).size().to_dict() == {
        ("comedy", "happiness"): 4,
        ("horror", "surprise"): 4,
    }

    link(page, "Subjects").click()
    link(page, "s3").click()
    old_links = [page.url, page.locator(".strip img").first.evaluate("image => image.src")]
    link(page, "Erase them, or enter a new consent").click()
    page.get_by_label("Type the code to confirm").fill("s3")
    button(page, "Erase for good").click()
    expect(page.locator("#subjects tbody tr")).to_have_count(2)
    assert [page.request.get(url).status for url in old_links] == [404, 404]
    link(page, "Results").click()
    assert set(exported(page, "frames.csv").subject) == {"s1", "s2"}
    installation.run("check")
    assert "Traceback" not in installation.log.read_text()


def import_folder(page, folder, installation):
    link(page, "Import a folder").click()
    page.wait_for_load_state()
    for outcome in ("Added 12; 0 already here", "Added 0; 12 already here"):
        page.locator("input[type=file]").set_input_files(folder)
        expect(page.locator(".preview")).to_contain_text(
            "Row 16, s4/lost.mp4: The chosen folder has no such file"
        )
        if outcome.startswith("Added 12"):
            assert list((installation.data / "subjects").iterdir()) == []
        button(page, "Import 12 files").click()
        expect(page.get_by_role("status")).to_contain_text(outcome)
    link(page, "See the subjects").click()


def suggestions(page, code):
    page.locator("#subjects tr", has_text=code).get_by_role(
        "link", name="Label the categories"
    ).click()
    expect(page.locator(".verdict").first).to_be_visible()
    page.wait_for_load_state()
    found = page.locator(".verdict .label-tag").all_inner_texts()
    link(page, "Spring").click()
    return found


def rate(owner, rater, name, labels_by_subject):
    link(owner, "People").click()
    owner.wait_for_load_state()
    button(owner, "Invite a rater").click()
    create_account(rater, owner.get_by_label("Link for a new rater").input_value(), name)
    link(rater, "Start labelling").click()
    for number, labels in enumerate(labels_by_subject, 1):
        expect(rater.get_by_role("heading", level=1)).to_have_text(f"s{number}")
        rater.wait_for_load_state()
        keys = [
            rater.locator(f"[name=label][value={label}]").first.get_attribute("aria-keyshortcuts")
            for label in labels
        ]
        rater.keyboard.type("".join(keys) + "g")
    expect(rater.get_by_text("You have labelled every subject")).to_be_visible()


def exported(page, name):
    archive = zipfile.ZipFile(io.BytesIO(downloaded(page, button(page, "Download the export"))))
    return pd.read_csv(archive.open(name))
