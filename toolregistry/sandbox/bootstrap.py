"""Runs the launcher: `python -I -S bootstrap.py LIBRARIES ARGUMENT…`."""

import importlib
import os
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path += sys.argv[1].split(os.pathsep)
    # A server may write at the top of a checkout, so no other module may be looked for there.
    sys.path.insert(0, str(Path(__file__).parents[2]))
    for package in ("governance", "toolregistry"):
        importlib.import_module(package)
    del sys.path[0]

    from toolregistry.sandbox import launcher

    launcher.main(*sys.argv[2:])
