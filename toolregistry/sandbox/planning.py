"""From a server's `sandbox` to its rules."""

import os
from collections.abc import Iterable
from pathlib import Path

from governance.policy.schema import SandboxSpec
from toolregistry.sandbox import installation, runtime
from toolregistry.sandbox.paths import ROOT, links_to, outermost, real, within
from toolregistry.sandbox.rules import CannotConfine, Rules


def usual_rules() -> Rules:
    """Those of a server with no `sandbox`."""
    home, code = installation.home(), installation.code()
    # `pin` and `scan` make no home.
    hidden = [real(home)] if home.is_dir() else []
    inside = {path for path in map(real, code) if within(path, hidden)}
    return Rules(
        read=[ROOT],
        write=[ROOT],
        hidden=[*hidden, *outermost(map(real, installation.disks()))],
        code=[*outermost({*map(real, code)} - inside), *outermost(inside)],
        home_links=[link for link in links_to([home]) if os.access(link.parent, os.W_OK)],
        links=links_to(code),
    )


def narrowed(rules: Rules, sandbox: SandboxSpec, cwd: Path, needed: list[Path]) -> Rules:
    """`needed` is what the server must read besides."""
    write = outermost(_listed("write", sandbox.write or (), cwd))
    # Inside a folder that it writes, the server could have swapped a listed one for a link.
    read = [
        path
        for path in (*_listed("read", sandbox.read or (), cwd), *needed)
        if not within(path, write)
    ]
    write += runtime.writable()
    return rules._replace(
        read=_reachable(read, rules.hidden),
        write=_reachable(write, rules.protected),
        links=list({*rules.links, *links_to([*read, *write])}),
    )


def _listed(key: str, names: Iterable[str], cwd: Path) -> list[Path]:
    paths = [cwd / name for name in names]
    for path in paths:
        if not path.exists():
            raise CannotConfine(f"sandbox.{key} names {path}, which does not exist")
        if real(path).is_relative_to(real(installation.home())):
            raise CannotConfine(f"sandbox.{key} names {path}, which is in Doorward's home")
    return paths


def _reachable(paths: Iterable[Path], barred: list[Path]) -> list[Path]:
    return outermost(path for path in map(real, paths) if not within(path, barred))
