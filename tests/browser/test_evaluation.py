"""An evaluation, against the real server and its workers."""

from playwright.sync_api import expect

from tests.support.steps import button, link, log_in


def test_from_a_model_to_its_scores(trained, page):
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
