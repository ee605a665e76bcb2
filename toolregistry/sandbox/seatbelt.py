"""Rules as a profile for macOS's `sandbox-exec`. Of the lines that match, the last counts."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from toolregistry.sandbox.paths import ROOT
from toolregistry.sandbox.rules import Rules

ON_PROCESSES = "signal process-info* mach-priv-task-port"


def profile(rules: Rules) -> str:
    return "\n".join(filter(None, _lines(rules)))


def _lines(rules: Rules) -> Iterator[str]:
    yield "(version 1)"
    yield "(allow default)"
    if rules.narrowed:
        yield "(deny file-read-data file-write*)"
        yield _rule("allow file-read-data", "literal", [ROOT])  # The loader lists it.
        yield _rule("allow file-read-data", "subpath", [*rules.read, *rules.write, *rules.code])
        yield _rule("allow file-write*", "subpath", [*rules.write, Path("/dev/fd")])
    yield _rule("deny file-read-data file-write*", "subpath", rules.hidden)
    yield _rule("allow file-read-data", "subpath", rules.code_in_home)
    yield _rule("deny file-write*", "subpath", rules.code)
    immovable = [*rules.folders_above(rules.protected), *rules.home_links]
    yield _rule("deny file-write*", "literal", immovable)
    yield f"(deny {ON_PROCESSES})"
    yield f"(allow {ON_PROCESSES} (target same-sandbox))"
    yield '(deny sysctl-read (sysctl-name-prefix "kern.procargs"))'  # others' environments
    if not rules.network:
        yield "(deny network*)"


def _rule(action: str, match: str, paths: Iterable[Path]) -> str:
    """Empty for no paths, since a rule without a filter would match them all."""
    filters = " ".join(f"({match} {json.dumps(str(path), ensure_ascii=False)})" for path in paths)
    return filters and f"({action} {filters})"
