"""A marker table is previewed, imported, corrected and removed, and a log gets its offset."""

from playwright.sync_api import expect

from tests.support.steps import button, link, log_in


def test_a_marker_table_from_preview_to_removal(trained, page, visit_video):
    trained.run("analyze", "p01", visit_video, "--csv", "frames.csv")
    ((recording_id,),) = trained.sql("SELECT id FROM recording WHERE name = 'visit.mp4'")
    trained.serve()
    log_in(page, trained, "ada")
    link(page, "Results").click()
    page.wait_for_load_state()
    stimuli, tables = page.locator(".comparison tbody th"), page.locator(".marker-table")

    def choose(name, rows, header=b"name,start,end\n"):
        file = {"name": name, "mimeType": "text/csv", "buffer": header + rows}
        page.get_by_label("Table of markers").set_input_files(file)

    choose("films.csv", b"comedy,0,8000")
    button(page, "Import markers").click()
    expect(page.locator("#notices")).to_contain_text("milliseconds")
    choose("films.csv", b"comdy,1,2.5\nhorror,3.5,7")
    expect(page.locator("#marker-preview")).to_contain_text("Row 3: cut short")
    expect(tables).to_have_count(0)
    button(page, "Import markers").click()
    link(page, "Time per label").click()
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

    log = b",,1,p01,2024\nfilm,500.5,,p01,2024\nsong,502,,p01,2024"
    choose("log.csv", log, b"kind,pic.started,text.started,participant,psychopyVersion\n")
    expect(page.locator("#marker-outcome")).to_contain_text("It has: pic.started, text.started")
    page.locator("[name=onset]").select_option("pic.started")
    page.locator("[name=stimulus]").select_option("kind")
    expect(page.locator(".marker-rows td:nth-child(2)")).to_have_text(["film", "song"])
    button(page, "Import markers").click()
    expect(tables).to_contain_text("2 markers waiting for the offset of 1 recording")

    page.goto(page.url.partition("/studies")[0] + f"/recordings/{recording_id}?t=1.5")
    page.wait_for_function("() => document.querySelector('video')?.currentTime > 1")
    button(page, "It begins here").click()
    stretches = page.locator("#list-marker .stretch")
    expect(stretches).to_have_text(["0:01.5 – 0:03.5", "0:03.0 – 0:05.0"])
    page.locator("[name=offset]").first.fill("-500")
    button(page, "Set offset").click()
    expect(stretches).to_have_text(["0:00.5 – 0:02.5", "0:02.0 – 0:04.0"])
    button(page, "Reset").click()
    expect(stretches).to_have_count(0)

    page.go_back()
    page.reload()
    link(page, "Set the offsets").click()
    page.get_by_label("Offset of visit.mp4").fill("-499")
    button(page, "Save the offsets").click()
    expect(page.locator(".offsets tbody")).to_contain_text("2 of 2")
    link(page, "Back to the results").click()
    page.get_by_text("Which measures did you plan").click()
    page.get_by_role("checkbox", name="Valence").check()
    button(page, "Save the planned measures").click()
    expect(page.locator("#contrasts")).to_contain_text("p, Holm")
    page.get_by_label("Formula").fill("stimulus * colour")
    button(page, "Test these effects").click()
    expect(page.locator("#effects")).to_contain_text("“colour”, which is no column")
