"""Correcting, going back and working side by side."""

from playwright.sync_api import expect

from tests.support.steps import button, link, log_in, wait_for_jobs


def test_a_value_that_was_not_saved_leaves_its_field(trained, page):
    trained.serve()
    log_in(page, trained, "ada")
    link(page, "p01").click()
    page.wait_for_load_state()
    field = page.locator(".recording", has_text="fear.mp4").get_by_label("Expression")
    page.route("**/shows", lambda route: route.abort())
    field.fill("pain")
    field.press("Tab")
    expect(page.locator("#notices")).to_contain_text("cannot be reached")
    expect(field).to_have_value("fear")

    page.unroute_all()
    field.evaluate("field => field.removeAttribute('maxlength')")
    field.fill("x" * 41)
    field.press("Tab")
    expect(page.locator("#notices")).to_contain_text("longer than 40")
    expect(field).to_have_value("fear")


def test_back_returns_from_a_page_that_was_shown_in_place(trained, page, visit_video):
    trained.run("analyze", "p01", visit_video, "--csv", "-")
    trained.serve()
    log_in(page, trained, "ada")
    link(page, "p01").click()
    link(page, "Analyses").click()
    link(page, "visit.mp4").click()
    wait_for_jobs(page)
    categories = link(page, "Categories").get_attribute("href")
    page.route(
        "**/teach", lambda route: route.fulfill(status=303, headers={"Location": categories})
    )
    page.get_by_label("From").fill("3.8")
    page.get_by_label("to", exact=True).fill("5")
    page.get_by_label("Label or marker's name").fill("gasp")
    button(page, "Add to calibration and retrain").click()
    expect(page.locator("#categories")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("heading", name="visit.mp4")).to_be_visible()


def test_takes_are_corrected_by_keyboard(trained, page):
    trained.serve_pages()
    log_in(page, trained, "ada")
    link(page, "p01").click()
    link(page, "Categories").click()
    link(page, "Check the takes").click()
    page.wait_for_load_state()
    smiles = page.get_by_role("article", name="happiness.mp4")
    button(smiles, "Remove").first.press("Enter")
    expect(smiles).to_contain_text("2 takes, corrected by hand")

    for key, name in (("Home", "Start here"), ("ArrowRight", "End here")):
        smiles.get_by_role("slider").press(key)
        button(smiles, name).press("Enter")
    end = smiles.get_by_role("textbox", name="to").first
    end.press("ArrowUp")
    expect(smiles.locator(".viewer img")).to_have_attribute("alt", "The face at 0:00.2")
    end.press("Enter")
    expect(page.locator("#notices")).to_contain_text("Saved the take from 0:00.0 to 0:00.3")
    expect(smiles.locator(".take")).to_have_count(3)
