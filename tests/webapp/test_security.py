import mimetypes
import re
import stat
from pathlib import Path

import pytest

from tests.support.installation import PASSWORD
from tests.webapp.lab import open_lab


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1"])
def test_loopback_names_are_answered(lab, host):
    assert lab.client().get("/login", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize("path", ["/", "/login", "/static/app.css"])
def test_a_foreign_host_name_is_refused(lab, path):
    response = lab.client().get(path, headers={"Host": "rebound.example"})
    assert response.status_code == 400
    assert "FEMAP_HOSTS" in response.text


def test_static_files_keep_their_types_whatever_the_system_says(installation, monkeypatch):
    monkeypatch.setattr(mimetypes, "guess_type", lambda *_, **__: ("text/plain", None))
    types = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
    with open_lab(installation) as lab:
        client, folder = lab.client(), Path(lab.app.static_folder)
        files = [file for file in folder.rglob("*.*") if file.suffix not in (".py", ".pyc")]
        served = {
            (file.suffix, client.get(f"/static/{file.relative_to(folder).as_posix()}").mimetype)
            for file in files
        }
        assert served == set(types.items())
        bootstrap = re.search(r'href="(/bootstrap/.+?)"', client.get("/login").text)[1]
        assert client.get(bootstrap).content_type == "text/css; charset=utf-8"
        assert client.get("/static/missing.js").mimetype == "text/html"


def test_a_form_needs_its_token(lab):
    lab.app.config["WTF_CSRF_ENABLED"] = True
    client = lab.client()
    assert client.post("/login", name="ada", password=PASSWORD).status_code == 400
    token = re.search(r'csrf-token" content="(.+?)"', client.get("/login").text)[1]
    assert client.post("/login", name="ada", password=PASSWORD, csrf_token=token).status_code == 302


@pytest.mark.parametrize(("name", "password"), [("ada", "wrong"), ("nobody", PASSWORD)])
def test_a_wrong_login_opens_nothing(lab, name, password):
    client = lab.client()
    assert "do not match" in client.post("/login", name=name, password=password).text
    assert client.get("/").location == "/login"


def test_the_secret_is_generated_and_kept(installation, lab):
    with open_lab(installation) as again:
        assert again.app.secret_key == lab.app.secret_key
    (installation.data / "secret").unlink()
    with open_lab(installation) as anew:
        assert anew.app.secret_key != lab.app.secret_key


def test_the_setup_link_cannot_be_guessed(installation):
    with open_lab(installation) as lab:
        fields = {"name": "eve", "password": PASSWORD, "repeat": PASSWORD}
        assert lab.client().post("/setup/é" + "0" * 31, **fields).status_code == 404


def test_only_the_owner_can_read_the_data_folder(trained_data):
    paths = [trained_data, *trained_data.rglob("*")]
    assert len(paths) > 20
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_faces_are_not_cached(ada, p01):
    face = re.search(r'src="(/recordings/.+?)"', ada.get(f"/subjects/{p01.id}").text)[1]
    response = ada.get(face)
    assert (response.mimetype, response.headers["Cache-Control"]) == ("image/jpeg", "no-store")


def test_guessing_is_limited_and_a_new_password_lifts_the_block(trained, lab, ada):
    client = lab.client()
    statuses = [client.post("/login", name="ADA", password="guess").status_code for _ in range(11)]
    assert statuses == [200] * 10 + [429]
    assert client.post("/login", name="ada", password=PASSWORD).status_code == 429

    trained.run("user", "password", "ada", "--password-stdin", stdin="a better one\n")
    assert ada.get("/studies").location == "/login"
    assert client.post("/login", name="ada", password="a better one").status_code == 302


def test_cookies_and_the_policy_are_strict_behind_a_proxy(trained):
    trained.environment |= {"FEMAP_PROXIES": "1", "FEMAP_HOSTS": "lab.test"}
    with open_lab(trained) as lab:
        response = lab.client().get(
            "/login", headers={"Host": "lab.test", "X-Forwarded-Proto": "https"}
        )
    assert {"Secure", "HttpOnly", "SameSite=Strict"} <= set(
        response.headers["Set-Cookie"].split("; ")
    )
    assert "Strict-Transport-Security" in response.headers
    assert "unsafe" not in response.headers["Content-Security-Policy"]


def test_a_link_from_another_site_does_not_log_out(lab):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    response = lab.client().get("/studies", headers=headers)
    assert "Set-Cookie" not in response.headers
    assert 'content="0; url=/studies"' in response.text
