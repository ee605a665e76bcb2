import random

import pytest

from governance.detect import Treatment, inspect, pieces, sanitize, scanner
from tests.credentials import KINDS, fake

PERSONAL = ("ada@example.com", "+1 (415) 555-0123", "4111 1111 1111 1111", "SSN: 536-22-1234")
FILLERS = ("tea", "\n", "x" * 300, " " * 300, "é", "1,")


@pytest.mark.parametrize("seed", range(30))
def test_a_text_is_redacted_the_same_wherever_it_is_cut(seed, monkeypatch):
    draw = random.Random(seed)
    planted = [*(fake(kind, seed) for kind in KINDS), *PERSONAL]
    draw.shuffle(planted)
    text = "".join(f"{draw.choice(FILLERS)} {item} ; " for item in planted)
    monkeypatch.setattr(scanner, "SIZE", len(text))
    whole = sanitize(text)
    assert whole.count("[REDACTED:") >= len(planted)
    monkeypatch.setattr(scanner, "SIZE", seed * 3)
    assert sanitize(text) == whole


@pytest.mark.parametrize("text", [b"a" * 50_000, b" " * 50_000, b"ab " * 20_000], ids=len)
def test_pieces_cover_a_text_and_read_little_of_it_twice(text):
    cut = list(pieces.pieces_of(text))
    assert b"".join(text[start:stop] for start, stop, _ in cut) == text
    assert sum(end - start for start, _, end in cut) < 1.1 * len(text)


def test_every_string_with_personal_data_is_reported_for_each_of_its_rules():
    value = ["ada@example.com " * 3, "4111111111111111 3201014501900001 bob@example.com"]
    findings = inspect(value, "result", Treatment(pii="warn")).findings
    assert {(finding.rule, finding.location) for finding in findings} == {
        ("pii.email", "[0]"),
        ("pii.email", "[1]"),
        ("pii.card", "[1]"),
        ("pii.national_id", "[1]"),
    }
