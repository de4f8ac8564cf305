"""Guided recording and the live view, with a video file as the camera."""

import pytest
from playwright.sync_api import expect

from femap.drawing import draw_frames
from tests.support.camera import camera_showing, fake_camera, with_faint_smile
from tests.support.steps import button, create_subject, link, log_in, wait_for_jobs

SMILING = [("neutral", 1.5), ("happiness", 1.5)]
# A prompt is gone again too soon for a test to be sure of seeing it.
NOTE_PROMPTS = """prompt => {
    window.prompts = [];
    const note = () => prompts.push(prompt.textContent);
    new MutationObserver(note).observe(prompt, { childList: true });
}"""
# In one step, since the face keeps changing.
MAP_WHILE_SHOWING = """label => document.querySelector(".reading h2")?.textContent.startsWith(label)
    && document.querySelector("fe-map[data-ready] canvas")?.toDataURL()"""
PROMPT_WHILE_SHOWING = """heading => document.querySelector(".reading h2")?.textContent == heading
    && [document.querySelector(".prompt").textContent]"""
SIZE = (480, 360)
FRAMES_SO_FAR = "document.querySelector('video').getVideoPlaybackQuality().totalVideoFrames"


@pytest.fixture
def camera(tmp_path):
    return fake_camera(tmp_path / "camera.y4m", SMILING)


def test_guided_recording_checks_each_take(installation, open_page, camera):
    installation.add_account("ada")
    installation.serve()
    page = open_page(*camera, permissions=["camera"])
    log_in(page, installation, "ada")
    create_subject(page, "p01")
    link(page, "Record them with the webcam").click()
    page.wait_for_load_state()
    page.get_by_label("Expressions").fill("Happy, fear")
    page.get_by_label("Times each").fill("2")
    page.get_by_label("Seconds of neutral").fill("5")
    button(page, "Begin").click()

    page.locator(".prompt").evaluate(NOTE_PROMPTS)
    button(page, "Record").click()
    expect(page.locator(".findings li", has_text="Expression")).not_to_have_class("concern")
    shown = [prompt for prompt in page.evaluate("prompts") if prompt.startswith("Show")]
    assert shown == ["Show happiness (1 of 2)", "Show happiness (2 of 2)"]
    button(page, "Keep it").click()
    button(page, "Skip").dblclick(delay=50)
    assert page.locator(".take-name").text_content() == "Take 3 of 3: neutral"

    # This camera keeps smiling, which a neutral take must not do.
    button(page, "Record").click()
    expect(page.locator(".findings .concern", has_text="Expression")).to_be_visible()
    button(page, "Retake").click()
    button(page, "Keep it").click()
    expect(page.get_by_text("That was the last take")).to_be_visible()
    assert page.locator("video").evaluate("video => video.srcObject.active") is False

    link(page, "Recordings").click()
    expect(page.locator(".recording h2")).to_have_text(["happiness.webm", "neutral.webm"])
    link(page, "Label the categories").click()
    expect(page.locator(".verdict", has_text="happiness").first).to_be_visible()


def open_live_view(page, installation):
    log_in(page, installation, "ada")
    link(page, "p01").click()
    link(page, "Live").click()


def test_the_live_view_follows_the_face_and_stores_only_on_request(trained, open_page, camera):
    trained.serve()
    files = set((trained.data / "subjects").rglob("*"))
    page = open_page(*camera, permissions=["camera"])
    open_live_view(page, trained)
    pictures = {
        page.wait_for_function(MAP_WHILE_SHOWING, arg=label).json_value()
        for label in ("happiness", "neutral")
    }
    assert len(pictures) == 2
    for meter in ("intensity_happiness", "valence"):
        page.wait_for_function(f"() => document.getElementById('{meter}').value > 0.7")
    expect(page.get_by_text("Swarms: ")).to_be_hidden()
    page.get_by_text("SVM and swarms").click()
    expect(page.get_by_text("Swarms: ")).to_be_visible()
    assert set((trained.data / "subjects").rglob("*")) == files

    button(page, "Record").dblclick()
    enough = page.evaluate(FRAMES_SO_FAR) + 45  # a whole smile, wherever the loop was
    page.wait_for_function(f"() => {FRAMES_SO_FAR} >= {enough}")
    button(page, "Stop and save").click()
    page.locator(".saving a").click()
    expect(page.locator("#episodes")).to_contain_text("happiness")


def test_the_live_view_doubts_a_stranger_until_the_subject_is_back(trained, open_page, tmp_path):
    trained.serve()
    stranger = draw_frames([("surprise", 3)], person=1, size=SIZE)
    frames = [*stranger, *draw_frames(SMILING, size=SIZE)]
    camera = camera_showing(tmp_path / "camera.y4m", frames, SIZE)
    page = open_page(*camera, permissions=["camera"])
    open_live_view(page, trained)
    for _ in range(2):
        doubted = page.wait_for_function(PROMPT_WHILE_SHOWING, arg="Someone else?").json_value()
        assert doubted == ["This does not seem to be p01"]
        assert page.wait_for_function(PROMPT_WHILE_SHOWING, arg="happiness").json_value() == [""]
    assert "surprise" not in page.get_by_role("region", name="Latest episodes").inner_text()


def test_the_live_view_lists_a_faint_episode_once_it_has_ended(trained, open_page, tmp_path):
    trained.serve()
    frames = with_faint_smile([("neutral", 3), ("faint", 1.5), ("neutral", 2)], size=SIZE)
    camera = camera_showing(tmp_path / "camera.y4m", frames, SIZE)
    page = open_page(*camera, permissions=["camera"])
    open_live_view(page, trained)
    episodes = page.get_by_role("region", name="Latest episodes")
    expect(episodes.get_by_role("cell", name="happiness (faint)").first).to_be_visible()
    expect(episodes.get_by_text("None yet")).to_be_hidden()


def test_a_live_recording_goes_on_when_a_new_model_takes_over(trained, open_page, camera):
    trained.serve()
    page = open_page(*camera, permissions=["camera"])
    open_live_view(page, trained)
    button(page, "Record").click()
    trained.run("train", "p01")
    page.evaluate("import('/static/page.js').then(({ refresh }) => refresh())")
    expect(page.get_by_role("region", name="What model 2 sees")).to_be_visible()
    assert page.locator(".record").text_content() == "Stop and save"
    ((model,),) = trained.sql("SELECT id FROM model WHERE number = 2")
    with page.expect_response(
        lambda answer: answer.ok and model in answer.url and "/live" in answer.url
    ):
        page.wait_for_function(MAP_WHILE_SHOWING, arg="happiness")
    button(page, "Stop and save").click()
    expect(page.locator(".saving")).to_contain_text("Saved as")


def test_a_slow_server_gets_fewer_frames_and_no_queue(trained, open_page, camera):
    trained.serve()
    page = open_page(*camera, permissions=["camera"])
    held = []
    page.route("**/models/*/live", lambda route: held.append(route))
    open_live_view(page, trained)
    for answered in range(3):
        while len(held) == answered:
            page.wait_for_timeout(50)
        page.wait_for_timeout(600)
        assert len(held) == answered + 1
        held[-1].continue_()
    ticks = [route.request.post_data_json["tick"] for route in held[:3]]
    assert ticks[1] - ticks[0] >= 5 <= ticks[2] - ticks[1]
    page.unroute_all(behavior="ignoreErrors")


def test_each_camera_problem_says_what_to_do(trained, open_page, camera):
    trained.environment["FEMAP_HOSTS"] = "lab.test"
    trained.serve()
    denied = open_page(*camera, "--use-fake-ui-for-media-stream=deny")
    missing = open_page("--use-fake-device-for-media-stream=device-count=0", permissions=["camera"])
    for page, cause in ((denied, "may not use the camera"), (missing, "No camera was found")):
        open_live_view(page, trained)
        expect(page.get_by_role("alert")).to_contain_text(cause)

    insecure = open_page(
        *camera, "--host-resolver-rules=MAP lab.test 127.0.0.1", "--no-proxy-server"
    )
    trained.url = trained.url.replace("127.0.0.1", "lab.test")
    open_live_view(insecure, trained)
    expect(insecure.get_by_role("alert")).to_contain_text("secure address")


def test_a_retake_replaces_a_take_only_once_it_is_stored_and_checked(
    installation, open_page, camera
):
    installation.add_account("ada")
    installation.serve()
    page = open_page(*camera, permissions=["camera"])
    log_in(page, installation, "ada")
    create_subject(page, "p01")
    link(page, "Record them with the webcam").click()
    page.get_by_label("Expressions").fill("x" * 41)
    button(page, "Begin").click()
    expect(page.locator("#notices")).to_contain_text("longer than 40 characters")
    page.get_by_label("Expressions").fill("AU6")
    page.get_by_label("Times each").fill("1")
    page.get_by_label("Seconds of neutral").fill("0")
    button(page, "Begin").click()
    button(page, "Record").click()
    button(page, "Retake").wait_for()
    first = installation.sql("SELECT id, name FROM recording")

    page.route("**/uploads", lambda route: route.abort())
    button(page, "Retake").click()
    button(page, "Skip").click()
    expect(page.get_by_text("The one before it is still there")).to_be_visible()
    assert installation.sql("SELECT id, name FROM recording") == first

    page.unroute_all()
    cover = "on => (document.querySelector('video').srcObject.getTracks()[0].enabled = !on)"
    page.evaluate(cover, True)
    button(page, "Retake").click()
    expect(page.get_by_text("no usable face. The one before it is still there")).to_be_visible()
    assert installation.sql("SELECT id, name FROM recording") == first

    page.evaluate(cover, False)
    button(page, "Retake").click()
    button(page, "Keep it").click()
    ((second, name),) = installation.sql("SELECT id, name FROM recording")
    assert (second != first[0].id, name) == (True, "AU6.webm")
    link(page, "Recordings").click()
    wait_for_jobs(page)
    expect(page.locator(".callout-danger")).to_have_count(0)
