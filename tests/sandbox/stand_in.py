"""Stands in for the gateway: starts one server as Doorward does, and passes on what it prints."""

import asyncio
import os
import sys
from contextlib import ExitStack
from pathlib import Path

from django.conf import settings

from governance.policy.schema import ServerSpec
from toolregistry.sandbox.rules import CannotConfine
from toolregistry.upstream import process


async def main(spec):
    spec.env["GATEWAY"] = str(os.getpid())
    with ExitStack() as leftovers:
        child = await process.start(spec, leftovers)
        out, err = await child.communicate()
    sys.stdout.buffer.write(out)
    sys.stderr.buffer.write(err)


if __name__ == "__main__":
    settings.configure(HOME=Path(os.environ["DOORWARD_HOME"]))
    try:
        asyncio.run(main(ServerSpec.model_validate_json(sys.argv[1])))
    except (CannotConfine, OSError) as error:
        sys.exit(str(error))
