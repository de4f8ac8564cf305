"""The set-up that docs/server.md describes."""

import re
import shutil
import signal
import ssl
import subprocess
from pathlib import Path

import pytest

from tests.conftest import on_both, on_server
from tests.support.installation import Installation
from tests.support.services import Service
from tests.support.visitor import Visitor, count

MANUAL = (Path(__file__).parents[2] / "docs" / "server.md").read_text()
NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")


class Nginx(Service):
    """Configured as in the manual, with a certificate for localhost."""

    stop_signal = signal.SIGTERM

    def __init__(self, upstream):
        super().__init__()
        certify = (
            "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem "
            "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
        )
        subprocess.run(certify.split(), cwd=self.folder, check=True, capture_output=True)
        site = (
            re.search(r"```nginx\n(.*?)```", MANUAL, re.S)[1]
            .replace("listen 443", f"listen 127.0.0.1:{self.port}")
            .replace("/etc/ssl/femap", str(self.folder))
            .replace("http://127.0.0.1:8000", upstream)
        )
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (self.folder / "nginx.conf").write_text(
            f"daemon off; pid pid; events {{}} http {{ access_log off; {folders} {site} }}"
        )

    def command(self):
        return [NGINX, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]


@on_both
def test_behind_an_https_proxy(trained, p01, visit_video):
    if not (NGINX and shutil.which("openssl")):
        pytest.skip("nginx or openssl is not installed")
    trained.environment["FEMAP_PROXIES"] = "1"
    trained.fork_server = None  # so that each kind of server is also seen to start from cold
    trained.serve()
    with Nginx(trained.url) as nginx:
        trained.url = f"https://localhost:{nginx.port}"
        ada = Visitor(
            trained, tls=ssl.create_default_context(cafile=nginx.folder / "certificate.pem")
        )
        assert [cookie.secure for cookie in ada.cookies.cookiejar] == [True]
        padded = trained.folder / "padded.mp4"
        padded.write_bytes(
            visit_video.read_bytes() + (10**7).to_bytes(4) + b"free".ljust(10**7 - 4)
        )
        ada.upload(p01, padded)
        with ada.opener.open(f"{trained.url}/jobs") as page:
            assert "Strict-Transport-Security" in page.headers
            assert b"padded.mp4" in page.read()


def exported(installation):
    installation.run("export", "My study", "out")
    folder = installation.folder / "out"
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


@on_server
def test_moving_from_sqlite_and_back(installation, trained_data, visit_video, tmp_path_factory):
    laptop, another = (Installation(tmp_path_factory.mktemp(name)) for name in ("old", "new"))
    shutil.copytree(trained_data, laptop.data)
    laptop.run("analyze", "p01", visit_video, "--csv", "frames.csv")
    (laptop.folder / "markers.csv").write_text("name,start,end\nfilm,1,3\nÄrger,2,3\nZoo,4,5\n")
    laptop.run("markers", "My study", "markers.csv")
    before = exported(laptop)

    for source, target in ((laptop, installation), (installation, another)):
        source.run("backup", "all.zip")
        target.run("restore", source.folder / "all.zip")
        target.run("check")
        assert exported(target) == before

    installation.run("evaluate", "p01")
    installation.run("erase", "p01", "--yes")
    assert [count(installation, table) for table in ("model", "evaluation", "job")] == [0, 0, 0]
    installation.run("check")


@pytest.mark.parametrize("url", ["nonsense", "postgresql://127.0.0.1:port/femap"])
def test_a_bad_database_address_gets_a_message(installation, url):
    installation.environment["FEMAP_DATABASE_URL"] = url
    assert "must look like" in installation.run("jobs", ok=False).stderr
