"""Landlock, which a process applies to itself.

It can only allow. To deny a path, each of its siblings is allowed, and each sibling of the folders
above it. So those folders take no new entries.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from landlockpy import AccessFS, AccessNet, Ruleset, Scope

from toolregistry.sandbox.paths import ROOT, within
from toolregistry.sandbox.rules import Rules

READ = AccessFS.READ_FILE | AccessFS.EXECUTE | AccessFS.RESOLVE_UNIX
WRITE = ~(READ | AccessFS.READ_DIR | AccessFS.IOCTL_DEV)
OF_A_FILE = READ | AccessFS.WRITE_FILE | AccessFS.TRUNCATE


def enforce(rules: Rules) -> None:
    """All the rules for files."""
    handled, scoped = READ | WRITE | AccessFS.READ_DIR, Scope.SIGNAL
    if not rules.narrowed:  # Otherwise a socket created later, as in /tmp, would be unreachable.
        handled &= ~AccessFS.RESOLVE_UNIX
    if not rules.network:
        scoped |= Scope.ABSTRACT_UNIX_SOCKET
    readable = [*rules.read, *rules.write, *rules.code]
    with Ruleset(handled_fs=handled, handled_net=AccessNet.NONE, scoped=scoped) as ruleset:
        # A right applies to a whole subtree, so listing ~ also allows listing Doorward's home.
        _allow(ruleset, readable, AccessFS.READ_DIR)
        _allow(ruleset, [*around(readable, rules.hidden), *rules.code_in_home], READ)
        _allow(ruleset, around(rules.write, rules.protected), WRITE)
        ruleset.restrict()


def reinforce(rules: Rules) -> None:
    """What bubblewrap's mounts cannot do.

    Any ruleset for files also forbids changing mounts, and looking into a process outside it.
    """
    handled = AccessFS.REFER | AccessFS.REMOVE_FILE
    with Ruleset(handled_fs=handled, handled_net=AccessNet.NONE, scoped=Scope.SIGNAL) as ruleset:
        _allow(ruleset, [ROOT], AccessFS.REFER)
        _allow(ruleset, around([ROOT], rules.home_links), AccessFS.REMOVE_FILE)
        ruleset.restrict()


def around(tops: Iterable[Path], barred: list[Path]) -> Iterator[Path]:
    """The fewest paths that cover `tops` and nothing that is barred."""
    for top in tops:
        below = [path for path in barred if path.is_relative_to(top)]
        if within(top, barred):
            continue
        if not below:
            yield top
            continue
        onward = {top / path.relative_to(top).parts[0] for path in below}
        yield from around(onward, below)
        with suppress(OSError), os.scandir(top) as entries:
            # A rule on a link would allow what it leads to.
            yield from {Path(entry) for entry in entries if not entry.is_symlink()} - onward


def _allow(ruleset: Ruleset, paths: Iterable[Path], rights: AccessFS) -> None:
    for path in paths:
        with suppress(OSError):  # It is gone, or closed to this user, and stays denied.
            ruleset.allow_path(path, rights if path.is_dir() else rights & OF_A_FILE)
