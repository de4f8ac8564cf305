"""A marker table is previewed, imported, corrected and removed."""

from playwright.sync_api import expect

from tests.support.steps import button, link, log_in


def test_a_marker_table_from_preview_to_removal(trained, page, visit_video):
    trained.run("analyze", "p01", visit_video, "--csv", "frames.csv")
    trained.serve()
    log_in(page, trained, "ada")
    link(page, "Results").click()
    page.wait_for_load_state()
    stimuli, tables = page.locator(".comparison tbody th"), page.locator(".marker-table")

    def choose(name, rows):
        file = {"name": name, "mimeType": "text/csv", "buffer": b"name,start,end\n" + rows}
        page.get_by_label("Table of markers").set_input_files(file)

    choose("films.csv", b"comedy,0,8000")
    button(page, "Import markers").click()
    expect(page.locator("#notices")).to_contain_text("milliseconds")
    choose("films.csv", b"comdy,1,2.5\nhorror,3.5,7")
    button(page, "Preview").click()
    expect(page.locator("#marker-preview")).to_contain_text("Row 3: cut short")
    expect(tables).to_have_count(0)
    button(page, "Import markers").click()
    expect(stimuli).to_have_text(["(whole recording)", "comdy", "horror"])

    choose("fixed.csv", b"comedy,1,2.5\nhorror,3.5,5")
    expect(page.locator("select:invalid")).to_have_count(1)
    page.get_by_label("The new table").select_option(label="replaces films.csv")
    button(page, "Import markers").click()
    expect(page.locator("#notices")).to_contain_text("It replaces “films.csv”")
    expect(stimuli).to_have_text(["(whole recording)", "comedy", "horror"])

    link(page, "fixed.csv").click()
    expect(page.locator(".marker-rows tbody tr").first).to_contain_text("visit.mp4 of p01")
    page.wait_for_load_state()
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Remove").click()
    expect(stimuli).to_have_text(["(whole recording)"])
