"""A user's folder with Doorward installed in it, which a test's server is free to ruin."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from toolregistry.sandbox import mechanisms

ROOT = Path(__file__).parents[2]
SITE_PACKAGES = Path(sysconfig.get_path("purelib")).resolve()
MECHANISMS = ("bubblewrap", "landlock")
NOBODY = 65534
BEING_COMPILED = shutil.ignore_patterns("*.pyc.*")  # Another process is about to rename them.


def require(mechanism):
    if not mechanisms.works(mechanism):
        stop = pytest.fail if os.environ.get("DOORWARD_REQUIRE_SANDBOX") == "1" else pytest.skip
        stop(f"{mechanism} does not work here")


class Machine:
    def __init__(self, folder, mechanism, step_down):
        """With `step_down`, root runs it all as another user."""
        self.folder, self.mechanism, self._step_down = folder, mechanism, step_down
        self.user = folder / "user"
        self.home = self.user / ".local/share/doorward"
        self.checkout = self.user / "checkout"
        self.put(".local/share/doorward/keys/encryption.key", "the key")
        self.put("work/notes.txt", "notes")
        self.put("other/diary.txt", "diary")
        for package in ("governance", "toolregistry"):
            shutil.copytree(ROOT / package, self.checkout / package, ignore=BEING_COMPILED)
        shutil.copy(Path(__file__).with_name("stand_in.py"), self.checkout)
        self.install(self.user / "venv")
        self.env = {"PATH": os.defpath, "HOME": str(self.user), "DOORWARD_SANDBOX": mechanism}
        self.wrapper = []
        """What Doorward itself is run under."""

    def install(self, folder):
        venv.create(folder, symlinks=True)
        (packages,) = folder.glob("lib/*/site-packages")
        (packages / "dependencies.pth").write_text(str(SITE_PACKAGES))
        self.venv = folder

    def put(self, name, text="", mode=0o644):
        (path := self.user / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    def start(self, **spec):
        python = [str(self.venv / "bin/python"), str(self.checkout / "stand_in.py")]
        return subprocess.run(
            [*self._as_its_user(), *self.wrapper, *python, json.dumps(spec)],
            env=self.env | {"DOORWARD_HOME": str(self.home)},
            cwd=self.user,
            capture_output=True,
            text=True,
        )

    def succeeding(self, commands, **spec):
        """Those of these shell commands that succeed, when one server runs them in ~."""
        lines = [
            f"(sh -c {shlex.quote(command)}) >&2 && echo {number}"
            for number, command in enumerate(commands)
        ]
        ran = self.start(command="sh", args=["-c", "\n".join([*lines, "echo done"])], **spec)
        assert ran.stdout.endswith("done\n"), ran.stderr
        print(ran.stderr)
        return [commands[int(number)] for number in ran.stdout.split()[:-1]]

    def check(self, can=(), cannot=(), **spec):
        """What it cannot do, it then does with its sandbox off, so no typo passes for a refusal."""
        assert self.succeeding([*cannot, *can], **spec) == [*can]
        if cannot:
            assert self.succeeding(cannot, **spec | {"sandbox": "off"}) == [*cannot]

    def _as_its_user(self):
        """Python may be in a folder of root's, which then gives way to one that holds only it."""
        if not self._step_down:
            return []
        subprocess.run(["chown", "-hR", f"{NOBODY}:{NOBODY}", self.folder], check=True)
        needed = [Path(sys.base_prefix).resolve(), SITE_PACKAGES, self.folder]
        view, opened = ["bwrap", "--dev-bind", "/", "/"], set()
        for path in needed:
            way = [*reversed(path.parents)]
            if closed := next((f for f in way if not f.stat().st_mode & 0o001), None):
                view += [] if closed in opened else ["--tmpfs", closed]
                opened.add(closed)
                view += ["--dir", path, "--bind", path, path]
        return [*view, "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
