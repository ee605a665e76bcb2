"""`${VAR}` and `${VAR:-default}`."""

import re
from collections.abc import Mapping

from governance.errors import Problem

REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}")


def expand(text: str, environ: Mapping[str, str]) -> str:
    def value(reference: re.Match[str]) -> str:
        name, default = reference.groups()
        found = environ.get(name) or default
        if found is None and name not in environ:
            raise Problem(f"the variable {name} is not set")
        return found or ""

    return REFERENCE.sub(value, text)
