"""Making the overlay video on a recording's page."""

from base64 import b64encode

from playwright.sync_api import expect

from femap.drawing import write_video
from tests.support.steps import button, downloaded, link, log_in, wait_for_jobs

PLAYED_TO_THE_END = """async (data) => {
    const video = Object.assign(document.createElement("video"), { muted: true, playbackRate: 4 });
    video.src = `data:video/mp4;base64,${data}`;
    await video.play();
    await new Promise((done) => (video.onended = done));
    return [video.videoWidth, video.duration];
}"""


def test_the_video_has_the_ticked_tracks_and_plays(trained, open_page, tmp_path):
    write_video(video := tmp_path / "visit.mp4", [("happiness", 1)])
    trained.serve()
    log_in(page := open_page(), trained, "ada")
    link(page, "p01").click()
    link(page, "Analyses").click()
    page.wait_for_load_state()
    page.locator("input[type=file]").set_input_files(video)
    link(page, "Open").click()
    expect(page.locator("#overlay-download")).to_contain_text("model 1's label")
    wait_for_jobs(page)
    page.get_by_text("Choose the tracks").click()
    page.locator(".track-picker").get_by_label("Head yaw").check()
    page.locator(".track-picker").get_by_label("Speaking").uncheck()
    button(page, "Make the video").click()
    data = downloaded(page, link(page, "Download the video"))
    expect(page.locator("#overlay-download")).to_contain_text(
        "with Blink, AU12 lip corners up, Head yaw"
    )
    assert open_page().evaluate(PLAYED_TO_THE_END, b64encode(data).decode()) == [640, 1]
