"""A wheel, and `pip install` from a git URL, each work with no checkout."""

import re
import subprocess
from urllib.parse import urljoin

import httpx
import pytest

from tests.e2e.harness.gateway import ROOT
from tests.installing.conftest import ENVIRON, run, wheel

PASSWORD = "a long phrase for the operator"
TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}

only_wheel = pytest.mark.parametrize("installed", [wheel], indirect=True)
"""The first test shows that both ways install the same files."""


@pytest.fixture
def doorward(installed, tmp_path):
    def run_there(*argv):
        home = str(tmp_path / "home")
        return run(installed / "bin/doorward", *argv, cwd=tmp_path, DOORWARD_HOME=home)

    return run_there


@pytest.fixture
def console(installed, tmp_path):
    """A client of `doorward serve`, signed in as its first user."""
    # Another package's stray folder must not stand in for the console's pages.
    (stray := next(installed.glob("lib/*/site-packages")) / "templates/console").mkdir(parents=True)
    (stray / "base.html").write_text("not ours")
    with subprocess.Popen(
        [installed / "bin/doorward", "serve", "--port", "0"],
        cwd=tmp_path,
        env=ENVIRON | {"DOORWARD_HOME": str(tmp_path / "home")},
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            link = next(line.strip() for line in server.stdout if "/admin/setup/" in line)
            with httpx.Client(
                base_url=urljoin(link, "/"), follow_redirects=True, timeout=60
            ) as web:
                web.get(link).raise_for_status()
                form = dict.fromkeys(("new_password1", "new_password2"), PASSWORD)
                form |= {"username": "olga", "csrfmiddlewaretoken": web.cookies["csrftoken"]}
                assert web.post(link, data=form).url.path == "/admin/"
                yield web
        finally:
            server.terminate()


def test_it_holds_every_file_of_the_source_and_runs_from_there(installed):
    packages = next(installed.glob("lib/*/site-packages"))
    for name in run(
        "git", "ls-files", "doorward", "governance", "proxy", "toolregistry", "templates"
    ).split():
        place = packages / "doorward" if name.startswith("templates/") else packages
        assert (place / name).exists() or not (ROOT / name).exists(), name
    where = "import doorward, importlib.util as u; print(doorward.__file__, u.find_spec('pytest'))"
    said = run(installed / "bin/python", "-c", where, cwd=installed)
    assert said == f"{packages}/doorward/__init__.py None\n"


@only_wheel
def test_the_demo_passes_its_check(doorward):
    assert "FAILED" not in doorward("demo", "--check")


def test_it_prints_the_policy_files_schema(doorward):
    assert doorward("schema") == (ROOT / "docs/policy.schema.json").read_text()


@only_wheel
def test_the_console_and_the_api_docs_come_with_their_styles_and_scripts(console):
    linked = re.findall(r'href="(/admin/[^"#?]*)"', console.get("/admin/").text)
    pages = {"/admin/", "/api/v1/docs", *(path for path in linked if "logout" not in path)}
    assets = set()
    for path in pages:
        page = console.get(path).raise_for_status().text
        assert 'rel="stylesheet"' in page, path
        assets.update(re.findall(r'(?:href|src)="(/static/[^"?]+)', page))
    assert len(pages) > 5
    assert {"/static/console/frame.css", "/static/console/live.js", "/static/api/docs.js"} <= assets
    for path in assets:
        served = console.get(path).raise_for_status()
        assert served.content
        assert served.headers["content-type"].startswith(TYPES.get(path.rpartition(".")[2], ""))
    assert "/api/v1/approvals" in console.get("/api/v1/schema").raise_for_status().text
