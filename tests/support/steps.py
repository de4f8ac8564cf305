"""Steps that several journeys share."""

from playwright.sync_api import expect

from tests.support.installation import PASSWORD


def button(scope, name):
    return scope.get_by_role("button", name=name)


def link(scope, name):
    return scope.get_by_role("link", name=name, exact=True)


def create_account(page, url, name):
    page.goto(url)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("Repeat it").fill(PASSWORD)
    button(page, "Create the account").click()


def log_in(page, installation, name):
    page.goto(installation.url)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    button(page, "Log in").click()
    expect(button(page, "Log out")).to_be_visible()


def wait_for_jobs(page):
    """Until then, their progress bars come and go, and move what is below them."""
    expect(page.locator("[data-changing]")).to_have_count(0)


def create_subject(page, code):
    link(page, "New subject").click()
    page.get_by_label("Subject's code").fill(code)
    button(page, "Create the subject").click()
    page.wait_for_load_state()


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path().read_bytes()
