"""Runs a command as on a machine that lacks something: `without.py FEATURE[,…] COMMAND…`."""

import errno
import os
import sys

import pyseccomp as seccomp

CLONE_NEWNS = 0x20000

if __name__ == "__main__":
    features, calls = sys.argv[1].split(","), seccomp.SyscallFilter(seccomp.ALLOW)
    if "namespaces" in features:  # as Docker's default filter does
        calls.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
        for name in ("clone", "unshare"):
            asked = seccomp.Arg(0, seccomp.MASKED_EQ, CLONE_NEWNS, CLONE_NEWNS)
            calls.add_rule(seccomp.ERRNO(errno.EPERM), name, asked)
    if "landlock" in features:
        calls.add_rule(seccomp.ERRNO(errno.ENOSYS), "landlock_create_ruleset")
    calls.load()
    os.execvp(sys.argv[2], sys.argv[2:])
