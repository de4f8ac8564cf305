"""A second click or key does no harm, unless it says something new."""

from playwright.sync_api import expect

from tests.support.steps import button, link, log_in

# Twice before any answer can come, as an impatient person does on a slow server.
PRESS_TWICE = "button => { button.click(); button.click(); }"
COUNT_SUBMISSIONS = """addEventListener("submit", (event) => {
    if (!event.defaultPrevented) sessionStorage.sent = Number(sessionStorage.sent ?? 0) + 1;
})"""


def refresh(page):
    """Wait for all that has been sent, since requests take turns."""
    page.evaluate("import('/static/page.js').then(({ refresh }) => refresh())")


def test_a_form_is_sent_once_however_often_it_is_pressed(trained, page):
    trained.serve()
    log_in(page, trained, "ada")
    study = page.url
    link(page, "People").click()
    page.wait_for_load_state()
    invitations = button(page, "Withdraw")

    button(page, "Invite a rater").evaluate(PRESS_TWICE)
    refresh(page)
    assert invitations.count() == 1

    # On a quick server, the answer comes between the two clicks of a double click.
    invitations.click()
    expect(invitations).to_have_count(0)
    button(page, "Invite a rater").click()
    expect(invitations).to_have_count(1)
    button(page, "Invite a rater").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    refresh(page)
    assert invitations.count() == 1

    page.goto(study)
    link(page, "p01").click()
    link(page, "Categories").click()
    page.wait_for_load_state()
    card = page.locator(".category").first
    card.evaluate("""card => ["fear", "anger", "fear"].forEach(
        name => card.querySelector(`[value=${name}]`).click())""")
    refresh(page)
    assert card.locator(".verdict").inner_text().strip() == "fear"

    page.evaluate(COUNT_SUBMISSIONS)
    button(page, "Log out").evaluate(PRESS_TWICE)
    expect(button(page, "Log in")).to_be_visible()
    assert page.evaluate("sessionStorage.sent") == "1"
