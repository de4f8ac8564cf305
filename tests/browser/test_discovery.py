"""A subject who has only interviews, from their upload to the study's results."""

import re

from playwright.sync_api import expect

from tests.support.discovering import shown_at
from tests.support.steps import button, create_subject, link, log_in, wait_for_jobs


def start_of(example):
    return float(example.get_attribute("href").partition("?t=")[2])


def test_ordinary_recordings_lead_to_a_femap_and_results(installation, page, interviews):
    installation.add_account("ada")
    installation.serve()
    log_in(page, installation, "ada")
    create_subject(page, "p01")
    link(page, "Add ordinary video").click()
    page.wait_for_load_state()
    page.locator("input[type=file]").set_input_files(interviews[:2])
    expect(link(page, "Open")).to_have_count(2)
    button(page, "Find this person's expressions").click()
    cards = page.locator(".category")
    expect(cards.first).to_contain_text(re.compile(r"\d s · \d+ episode"))
    wait_for_jobs(page)

    # The browser asks for reduced motion at first.
    still, moving = (cards.first.locator(kind).first for kind in (".still", ".moving"))
    expect(still).to_be_visible()
    expect(moving).to_be_hidden()
    page.emulate_media(reduced_motion="no-preference")
    expect(moving).to_have_js_property("naturalWidth", 176)
    expect(still).to_be_hidden()
    page.keyboard.press("p")
    expect(moving).to_be_hidden()

    for card in cards.all():
        label = shown_at(start_of(each) + 0.2 for each in card.locator(".examples a").all())
        button(card, label).click()
        expect(card.locator(".verdict strong")).to_have_text(label)
    expect(moving).to_be_hidden()  # saving has not undone the pause

    example = max(page.locator(".examples a").all(), key=start_of)
    start = start_of(example)
    example.press("Enter")
    expect(page.locator(".clock")).to_have_text(f"0:{start:04.1f} / 0:14.0")
    link(page, "Categories").click()
    button(page, "Train").click()
    expect(page.locator("fe-map[data-ready]")).to_be_visible()
    link(page, "See the analyses").click()
    link(page, "See the results").click()
    expect(page.locator("#trained-on")).to_contain_text("interview2.mp4 of p01")
    expect(page.locator("#comparison")).to_contain_text("surprise")
