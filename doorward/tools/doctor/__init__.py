"""The checks of `doorward doctor`. Each yields what is wrong, with how to mend it."""

from typing import Literal, NamedTuple


class Diagnostic(NamedTuple):
    level: Literal["fault", "warning"]
    """A fault keeps something from working."""
    what: str
    mend: str


def fault(what: str, mend: str) -> Diagnostic:
    return Diagnostic("fault", what, mend)


def warning(what: str, mend: str) -> Diagnostic:
    return Diagnostic("warning", what, mend)
