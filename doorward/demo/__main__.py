"""The process that `doorward demo` becomes: Django over a throwaway home."""

import os
import signal
import sys
import tempfile
from pathlib import Path

import django

from doorward.demo.gateway import environment

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def main() -> int:
    for number in STOP_SIGNALS:  # Until the event loop takes over: unwind, to remove the folder.
        signal.signal(number, lambda number, frame: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="doorward-demo-") as name:
        folder = Path(name).resolve()
        own = environment(folder / "home")
        os.environ.clear()
        os.environ.update(own)
        django.setup()

        from doorward.demo.script import run  # imports models

        return run(folder, int(sys.argv[1]), check="--check" in sys.argv, stop_on=STOP_SIGNALS)


if __name__ == "__main__":
    sys.exit(main())
