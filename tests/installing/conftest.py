"""Doorward installed as a user would, in an environment with its declared dependencies alone.

Those are linked in from this one, so nothing is downloaded.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.e2e.harness.gateway import NOT_INHERITED, ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
ENVIRON = {
    k: v for k, v in os.environ.items() if not k.startswith((*NOT_INHERITED, "PYTHON", "GIT_"))
}
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]


def run(*argv, cwd=ROOT, **environ):
    ran = subprocess.run(argv, cwd=cwd, env=ENVIRON | environ, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def link(requirements, folder):
    """Put these distributions in a folder, with all that they need."""
    folder.mkdir(exist_ok=True)
    pending, seen = [(text, "") for text in requirements], set()
    for text, for_extra in pending:
        needed = Requirement(text)
        if needed.marker and not needed.marker.evaluate({"extra": for_extra}):
            continue
        found = distribution(needed.name)
        assert needed.specifier.contains(found.version, prereleases=True), text
        for extra in ("", *needed.extras):
            if (found.name, extra) not in seen:
                seen.add((found.name, extra))
                pending += [(its, extra) for its in found.requires or ()]
        for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
            if not (folder / top).exists():
                (folder / top).symlink_to(found.locate_file(top))
    return folder


def wheel(folder):
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """Of the files as they are now, committed or not."""
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for action in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "All"]):
        run(*git, *action, cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.fixture(scope="module", params=[wheel, git_url])
def installed(request, tmp_path_factory):
    """The folder of the environment. What it was installed from is gone."""
    source, home, tools = (tmp_path_factory.mktemp(name) for name in ("source", "venv", "tools"))
    venv.create(home, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}))
    link(PROJECT["project"]["dependencies"], packages)
    link(PROJECT["build-system"]["requires"], tools)
    install = [*PIP, "--python", home / "bin/python", "install", *OFFLINE]
    run(*install, request.param(source), cwd=home, PYTHONPATH=str(tools))
    shutil.rmtree(source)
    return home
