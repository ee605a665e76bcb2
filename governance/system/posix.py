"""Linux and macOS. `windows` has the same names."""

import os
import select
import shlex
import signal
import socket
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

TERMINATE = signal.SIGTERM
STOP_SIGNALS = (signal.SIGINT, TERMINATE)
HANG_UP = signal.SIGHUP

APART: dict[str, Any] = {"process_group": 0}
"""Options for a subprocess that the terminal's signals are not to reach. In a session of its own,
Linux would give it a full share of time, whatever its niceness."""
GROUP_LEADER: dict[str, Any] = {"start_new_session": True}
"""Options for a subprocess that a `Group` is then made of."""
DEAF_TO_CTRL_C: dict[str, Any] = {
    "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_IGN)
}
"""Options for a subprocess that its parent stops."""


def make_private_folder(path: Path, parents: bool = False) -> None:
    path.mkdir(mode=0o700, parents=parents, exist_ok=True)


def touch_private(path: Path) -> Path:
    """If it is new, only its owner can read it."""
    path.touch(mode=0o600)
    return path


def is_private(path: Path) -> bool:
    return not path.stat().st_mode & 0o077


def command_to_make_private(path: Path) -> str:
    return f"chmod 600 {shlex.quote(str(path))}"


def is_roots_alone_to_change(path: Path) -> bool:
    """And anyone's to read. POSIX only."""
    facts = path.stat()
    is_writable = facts.st_mode & 0o002 or (facts.st_mode & 0o020 and facts.st_gid)
    return facts.st_uid == 0 and not is_writable and bool(facts.st_mode & 0o005)


def sync_folder(path: Path) -> None:
    """Put the names in a folder on disk."""
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def on_signals_in_loop(numbers: Iterable[int], handler: Callable[[int], object]) -> None:
    import asyncio

    for number in numbers:
        asyncio.get_running_loop().add_signal_handler(number, handler, number)


def become_subordinate(niceness: int, max_bytes: int) -> None:
    """For a process that its parent still needs while it drains, and then kills."""
    import resource

    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    os.nice(niceness)
    with suppress(ValueError):  # The system's own limit is lower, or it has none to set.
        resource.setrlimit(resource.RLIMIT_DATA, (max_bytes, max_bytes))


def become(argv: Sequence[str]) -> NoReturn:
    """Replace this process, so that signals and the exit status need no passing on."""
    os.execv(argv[0], list(argv))


def become_program(program: str, argv: Sequence[str], env: Mapping[str, str]) -> NoReturn:
    """As `become`, for a program that expects the signals which Python ignores. POSIX only."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(program, list(argv), env)


def is_root() -> bool:
    return os.geteuid() == 0


class Group:
    """A process and all that it starts."""

    def __init__(self, leader: int) -> None:
        self._leader = leader

    def ask_to_end(self) -> None:
        self._signal(signal.SIGTERM)

    def kill(self) -> None:
        self._signal(signal.SIGKILL)

    def lives(self) -> bool:
        return self._signal(0)

    def _signal(self, number: int) -> bool:
        try:
            os.killpg(self._leader, number)
        except (ProcessLookupError, PermissionError):
            return False
        return True


def has_input(descriptor: int) -> bool:
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(0))


def cut_stalled_readers(listener: socket.socket, seconds: int) -> None:
    """Drop a client that stops reading, or its answer would stay in memory. Works on Linux only."""
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, seconds * 1000)
