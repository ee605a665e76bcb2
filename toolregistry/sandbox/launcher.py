"""The first thing that a server's process runs on Linux: it gives up rights, then is the server.

A forked child of the gateway cannot do this safely, since the gateway has threads.
"""

import errno
import os
import socket
import sys

import pyprctl
from pyprctl import Cap

from governance import system
from toolregistry.sandbox import landlock
from toolregistry.sandbox.rules import SERVERS_VARIABLE, Rules

KEPT = {
    *(Cap.CHOWN, Cap.DAC_OVERRIDE, Cap.FOWNER, Cap.FSETID),
    *(Cap.KILL, Cap.NET_BIND_SERVICE, Cap.SETGID, Cap.SETUID),
}
"""What root needs to work on other users' files, and to step down."""
CANNOT_RUN = 127


def main(step: str, written_rules: str, program: str, *argv: str) -> None:
    """`step` says what Landlock is to do, if anything."""
    rules = Rules.loads(written_rules)
    env = {
        name.removeprefix(SERVERS_VARIABLE): value
        for name, value in os.environ.items()
        if name.startswith(SERVERS_VARIABLE)
    }
    try:
        _drop_capabilities()
        if step == "enforce":
            if not rules.network:
                _forbid_sockets()
            landlock.enforce(rules)
        elif step == "reinforce":
            landlock.reinforce(rules)
    except (OSError, RuntimeError) as error:
        sys.exit(f"Doorward cannot confine the server: {error}")
    try:
        system.become_program(program, argv, env)
    except OSError as error:
        print(f"the command cannot be run: {program}: {error.strerror}", file=sys.stderr)
        sys.exit(CANNOT_RUN)


def _drop_capabilities() -> None:
    pyprctl.set_no_new_privs()  # Otherwise root would regain all capabilities at the next exec.
    kept = pyprctl.CapState.get_current().permitted & KEPT
    pyprctl.CapState(effective=kept, permitted=kept).set_current()


def _forbid_sockets() -> None:
    """By seccomp, since Landlock knows no UDP on most kernels, and no other protocol on any."""
    import pyseccomp as seccomp  # Importing it needs libseccomp, which no other server does.

    refuse, calls = seccomp.ERRNO(errno.EACCES), seccomp.SyscallFilter(seccomp.ALLOW)
    for family in range(socket.AF_INET, socket.AF_NETLINK):
        calls.add_rule(refuse, "socket", seccomp.Arg(0, seccomp.EQ, family))
    calls.add_rule(refuse, "socket", seccomp.Arg(0, seccomp.GT, socket.AF_NETLINK))
    calls.add_rule(seccomp.ERRNO(errno.ENOSYS), "io_uring_setup")  # It can open sockets too.
    calls.load()
