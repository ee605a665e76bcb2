"""The checks of `doorward doctor`. Each yields what is wrong, with how to mend it."""

from typing import Literal, NamedTuple


class Symptom(NamedTuple):
    level: Literal["fault", "warning"]
    """A fault keeps something from working."""
    what: str
    mend: str


def fault(what: str, mend: str) -> Symptom:
    return Symptom("fault", what, mend)


def warning(what: str, mend: str) -> Symptom:
    return Symptom("warning", what, mend)
