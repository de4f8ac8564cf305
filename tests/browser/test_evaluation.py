"""An evaluation, against the real server and its workers."""

from playwright.sync_api import expect

from tests.support.steps import button, link, log_in

COUNT_LINES = """element => {
    const range = new Range();
    range.selectNodeContents(element);
    return range.getClientRects().length;
}"""
CROWD = """row => {
    const cell = (name) => row.querySelector(`[data-column=${name}]`);
    cell("Stage").textContent = "A new model waits for your choice";
    cell("Quality").innerHTML = "<span class=flag>check 2 of 12 recordings</span>";
}"""


def test_from_a_model_to_its_scores(trained, page):
    trained.sql(
        """UPDATE subject SET "group" = 'Intervention', keep_until = '2099-01-01' RETURNING id"""
    )
    trained.serve()
    log_in(page, trained, "ada")
    link(page, "p01").click()
    link(page, "Evaluation").click()
    button(page, "Evaluate the model").click()
    expect(page.locator("#headline")).to_contain_text("18 whole repetitions")
    expect(page.locator("#methods tbody tr")).to_have_count(8)
    expect(page.locator("#methods")).not_to_contain_text("SVM")
    link(page, "All methods").click()
    expect(page.get_by_role("img", name="Balanced accuracy by τ")).to_be_visible()
    link(page, "Swarms").click()
    expect(page.get_by_role("region", name="Swarms on held-out frames")).to_be_visible()
    assert "Traceback" not in trained.log.read_text()

    # With scores in it, the table of subjects is at its fullest, and still breaks no word.
    link(page, "My study").click()
    page.wait_for_load_state()
    row = page.locator(".subjects tbody tr")
    row.evaluate(CROWD)
    for text in ("Intervention", "2099-01-01"):
        assert row.get_by_text(text).evaluate(COUNT_LINES) == 1, text
