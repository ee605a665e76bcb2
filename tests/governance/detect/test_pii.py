import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from governance.detect import Treatment, inspect

CASES = {
    "EMAIL": [
        "ada@example.com",
        "ada.o'neil+shop@mail.example.co.uk",
        "jürgen@müller.example",
        "ada%40example.com",
    ],
    "PHONE": [
        "+14155550123",
        "+1 (415) 555-0123",
        "+1-555-0100",
        "+44 (0)20 7946 0958",
        "+33 6 12 34 56 78",
        "+62 812-3456-7890",
        "(415) 555-0123",
        "555-123-4567",
        "415.555.0123",
        "1-800-555-0199",
        "555-0100",
        "020 7946 0958",
        "06 12 34 56 78",
        "0812-3456-7890",
        "081234567890",
    ],
    "CARD": [
        "4111111111111111",
        "4111 1111 1111 1111",
        "4111-1111-1111-1111",
        "4111.1111.1111.1111",
        "4111\u00a01111\u00a01111\u00a01111",
        "41111111 11111111",
        "5500 0000 0000 0004",
        "2223003122003222",
        "3782 822463 10005",
        "3782 8224 6310 005",
        "3056 930902 5904",
        "4222222222222",
        "6205 5000 0000 0000 004",
    ],
    "IBAN": [
        "DE89370400440532013000",
        "DE89 3704 0044 0532 0130 00",
        "gb82 west 1234 5698 7654 32",
        "FR14 2004 1010 0505 0001 3M02 606",
        "NO9386011117947",
    ],
    "SSN": ["123-45-6789", "123 45 6789", "987-65-4321"],
    "NATIONAL_ID": ["3171011708450001", "3273 0557 0890 0002", "1271034403920007"],
}
PLANTED = [(label, text) for label, texts in CASES.items() for text in texts]


def inspected(value):
    return inspect(value, "result", Treatment("ignore", "ignore", "redact"))


def redact(value):
    return inspected(value).value


@pytest.mark.parametrize(("label", "text"), PLANTED)
def test_each_form_is_replaced_by_its_label_and_reported_once(label, text):
    for template in ("{}", "It is {}.", "a,{},b", "({})", "これは{}です"):
        result = inspected(template.format(text))
        assert result.value == template.format(f"[REDACTED:{label}]")
        assert [finding.rule for finding in result.findings] == [f"pii.{label.lower()}"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Phone: 4155550123", "Phone: [REDACTED:PHONE]"),
        ("SSN 123456789", "SSN [REDACTED:SSN]"),
        ("NIK: 1234567890123456", "NIK: [REDACTED:NATIONAL_ID]"),
        ("2024 4111 1111 1111 1111 123", "2024 [REDACTED:CARD] 123"),
        ("4111 1111 1111 1111 5500 0000 0000 0004", "[REDACTED:CARD] [REDACTED:CARD]"),
        ("4111111111111111,5500000000000004", "[REDACTED:CARD],[REDACTED:CARD]"),
        ("+1 415 555 0123 24 hours", "[REDACTED:PHONE] 24 hours"),
        ("BE68 5390 0754 7034 from Ada", "[REDACTED:IBAN] from Ada"),
        ("<mailto:ada@example.com>", "<mailto:[REDACTED:EMAIL]>"),
        ({"phone_number": "4155550123"}, {"phone_number": "[REDACTED:PHONE]"}),
        ({"card": 4111111111111111, "n": 1}, {"card": "[REDACTED:CARD]", "n": 1}),
        ({"nik": 3171011708450001}, {"nik": "[REDACTED:NATIONAL_ID]"}),
    ],
)
def test_names_and_neighbours_are_read_but_kept(text, expected):
    assert redact(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "2026-07-28T10:15:30.123456+01:00",
        "Tue Jul 28 10:15:30 +1000 2026",
        "1703011508451234 1703011508451 1703011508",
        "01-02-2026 10:15",
        "1.0.0+20130313144700 10.0.19041.1234",
        "192.168.100.1000 +37.774929 -122.419416",
        "0.4111111111111111 4111111111111111.5",
        "12345678-1234-4123-8123-123456789012",
        "a4111111111111111f",
        "4111 1111 1111 1112",
        "8911111111111117",
        "order 4111111111111111, ORD-415-555-0123, 112-1234567-1234567",
        "ISBN 978-0-306-40615-7",
        "300 415 555 1234 800",
        "+12 000 000",
        "0/0/0/236/236 200 4586",
        "posts/activity-6205500000000000004",
        "DE88 3704 0044 0532 0130 00",
        "000-12-3456 666-12-3456 123-00-4567 123-45-0000",
        "3171013213450001",
        "left-pad@1.2.3 @scope/pkg@2.0.0-beta.rc icon@2x.png",
        "git@github.com:acme/shop.git deploy@host.example:/srv",
        "https://ada:secret@db.example.com/",
    ],
)
def test_other_numbers_and_at_signs_are_left(text):
    assert inspected(text).findings == ()


def test_a_bare_number_in_json_text_becomes_a_string():
    text = '{"card": 4111111111111111, "nik": 3171011708450001, "total": 12.50}'
    assert json.loads(redact(text)) == {
        "card": "[REDACTED:CARD]",
        "nik": "[REDACTED:NATIONAL_ID]",
        "total": 12.5,
    }


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("0123456789", min_size=14, max_size=14), st.sampled_from(["", " ", "-"]))
def test_exactly_one_check_digit_makes_a_card(middle, gap):
    numbers = [f"4{middle}{last}" for last in range(10)]
    texts = [gap.join(number[i : i + 4] for i in range(0, 16, 4)) for number in numbers]
    assert [redact(text) for text in texts].count("[REDACTED:CARD]") == 1


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(PLANTED), st.text(max_size=20), st.integers(0, 2))
def test_planted_data_goes_for_good_and_json_stays_json(planted, noise, depth):
    label, data = planted
    text = f"{noise};\n{data}\n;{noise}"
    for _ in range(depth):
        text = json.dumps({"note": text})
    clean = redact(text)
    assert redact(clean) == clean
    for _ in range(depth):
        clean = json.loads(clean)["note"]
    assert f";\n[REDACTED:{label}]\n;" in clean
