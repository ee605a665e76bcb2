"""What a server that is narrowed to some folders still needs, in order to start."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from toolregistry.sandbox.paths import links_to, real

SYSTEM = [
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/proc", "/sys"),
    "/etc/resolv.conf",  # often a link into /run
    *("/nix/store", "/System/Library", "/System/Cryptexes", "/Library", "/opt/homebrew"),
    *("/private/var/db", "/private/var/select"),
]
DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"]
OF_A_PREFIX = ("bin", "lib", "lib64", "libexec", "ssl", "pyvenv.cfg")


def readable(program: Path, args: Sequence[str], cwd: Path, search_path: str) -> list[Path]:
    """The system, the program, its interpreter, and the script that it is given."""
    operands = (cwd / arg for arg in args if not arg.startswith("-"))
    script = [path for path in [next(operands, cwd)] if os.path.isfile(path)]  # noqa: PTH113
    files = [program, *_interpreters(program, search_path), *script]
    paths = [*map(Path, SYSTEM), *files]
    for file in (*files, *links_to(files), *map(real, files)):
        paths += _installed_with(file)
    return [path for path in paths if os.path.exists(path)]  # noqa: PTH110


def writable() -> list[Path]:
    return [path for path in map(Path, DEVICES) if path.exists()]


def _interpreters(program: Path, search_path: str) -> Iterator[Path]:
    """Those that its first line names: `#!/usr/bin/env node` names two."""
    with suppress(OSError), program.open("rb") as file:
        if file.read(2) == b"#!":
            for word in os.fsdecode(file.readline(256)).split():
                if found := shutil.which(word, path=search_path):
                    yield Path(found).absolute()


def _installed_with(file: Path) -> list[Path]:
    if packages := [folder for folder in file.parents if folder.name == "node_modules"]:
        return packages[-1:]
    if file.parent.name == "bin":  # Not the whole prefix, which may be ~ or ~/.local.
        return [file.parents[1] / name for name in OF_A_PREFIX]
    return []
