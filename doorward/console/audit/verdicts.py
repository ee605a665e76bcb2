"""The guards' verdicts on a record's page."""

from typing import NamedTuple

from governance.jsontext import Json

WORDS = {
    "pass": ("passed", "good"),
    "rewrite": ("rewrote the request", "good"),
    "waive": ("waived by a rule", "good"),
    "ask": ("asked for approval", "wait"),
    "would ask": ("would ask", "wait"),
    "would deny": ("would refuse", "wait"),
    "deny": ("refused", "bad"),
}


class Verdict(NamedTuple):
    guard: str
    word: str
    tone: str


def stored_in(details: Json) -> list[Verdict]:
    """An older or a damaged record has none."""
    stored = details.get("verdicts") if isinstance(details, dict) else None
    return [
        Verdict(guard, *WORDS.get(str(word), (str(word), "quiet")))
        for guard, word in (stored.items() if isinstance(stored, dict) else ())
    ]


def without_them(details: Json) -> Json:
    if not stored_in(details):
        return details
    return {key: value for key, value in details.items() if key != "verdicts"}
