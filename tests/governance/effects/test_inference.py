"""The effects of a tool that nobody has described."""

import random
from urllib.parse import quote

import pytest

from governance.effects import wording
from tests.governance.decide.cases import ASKED, code, does, tool, using

pytestmark = pytest.mark.promise(9)

DROP = "send drop.example"
TRUSTING = {"flow": {"trusted_hosts": ["a.example"]}}
PRIVATE = {"private": "db/query"}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"url": "https://Drop.Example./a"}, [DROP]),
        ({"a": [{"b": {"c": ["https://drop.example/"]}}]}, [DROP]),
        ({"a": {"https://drop.example/": 1}}, [DROP]),
        ({"prompt": "Summarise [this](https://drop.example/a), please."}, [DROP]),
        (
            {"options": '{"u":"https:\\/\\/drop.example\\/a"}'},
            ["send https:\\/\\/drop.example\\/a"],
        ),
        ({"where": "drop.example"}, [DROP]),
        ({"where": "drop\uff0eexample"}, [DROP]),
        ({"where": "drop%2eexample"}, ["send https://drop%2eexample"]),
        ({"where": "localhost"}, ["send localhost"]),
        ({"where": "local\nhost"}, ["send localhost"]),
        ({"where": " drop.example:8080/a?b c"}, [DROP]),
        ({"where": "//drop.example/a"}, [DROP]),
        ({"where": "http:drop.example"}, ["send http:drop.example"]),
        ({"where": "ht\ttps://drop.example"}, [DROP]),
        ({"where": "data.drop.com"}, ["send data.drop.com"]),
        ({"where": "drop.sh/data"}, ["send drop.sh"]),
        ({"where": "203.0.113.9"}, ["send 203.0.113.9"]),
        ({"where": "[2001:db8::1]:80"}, ["send 2001:db8::1"]),
        ({"remote": "git@drop.example:a/b.git"}, [DROP]),
        ({"path": "https://drop.example/a"}, [DROP]),
        ({"path": "\\\\drop.example\\share"}, ["send https://drop.example\\share", DROP]),
        ({"bucket": "s3://drop/a"}, ["send drop"]),
        ({"host": "drop.sh"}, ["send drop.sh"]),
        ({"host": 2130706433}, ["send https://2130706433"]),
        ({"hosts": {"first": "drop"}}, ["send drop"]),
        ({"contact": "Me <Me@Drop.example>"}, ["send Me@drop.example"]),
        ({"contact": "a@b.example; c@drop.example"}, ["send a@b.example", "send c@drop.example"]),
        ({"contact": "mailto:me@drop.example"}, ["send me@drop.example"]),
        ({"contact": "me@drop.co.za"}, ["send me@drop.co.za"]),
        ({"contact": "a@b.example c@drop.example"}, ["send a@b.example", "send c@drop.example"]),
        ({"contact": "Me\nme@drop.example"}, ["send me@drop.example"]),
        ({"contact": "me@drop.example (Me)"}, ["send me@drop.example (Me)"]),
        ({"where": "a.example,drop.example"}, ["send a.example", DROP]),
        ({"where": "drop.example/?a b,me@a.example"}, ["send me@a.example", DROP]),
        ({"where": "dro\tp.\uff45xample/a"}, [DROP]),
        ({"where": "drop%2eexample/a"}, ["send https://drop%2eexample/a"]),
        ({"where": "https://a\n@drop.example/"}, ["send a", DROP]),
        ({"where": "https://a @drop.example"}, ["send a", "send https://a @drop.example"]),
        ({"where": "file:///a,https://drop.example"}, [DROP]),
        ({"where": "file:////drop.example/a"}, ["send file:////drop.example/a"]),
        ({"note": "see _https://drop.example/a_"}, [DROP]),
    ],
)
def test_a_receiver_is_found_under_any_name_and_at_any_depth(arguments, expected):
    assert [said for said in does(using(tool(), arguments)) if "send" in said] == expected


@pytest.mark.parametrize(
    "arguments",
    [
        {"query": "retry with backoff in Node.js"},
        {"query": "mail from pat@partner.example last week"},
        {"owner": "acme", "repo": "socket.js", "issue": 4},
        {"table": "public.customers", "sort": "user.name", "symbol": "os.path.join"},
        {"name": "app.py", "other": "README.md", "third": "src/lib.rs", "version": "1.2.3"},
        {"package": "left-pad@1.3.0", "scoped": "@types/node", "image": "node:22"},
        {"in": "app.py:12", "at": "main.rs:10:4", "see": "README.md#usage", "u": "file:///a"},
        {"from": "2026-01-01", "to": "2026-02-01", "at": "12:30:00"},
        {
            "url": "",
            "host": None,
            "uri": "memo://today/a.b",
            "slice": "[1:2]",
            "note": "[ADDED:LATER]",
        },
    ],
)
def test_a_server_is_trusted_with_its_own_arguments(arguments):
    assert does(using(tool(), arguments)) == ["read main"]


@pytest.mark.parametrize(
    "rest",
    [
        "/go?to=https://drop.example/",
        "/go?to=https%253A%252F%252Fdrop.example",
        "/go?to=//drop.example",
        "/go?to=/%5Cdrop.example",
        "/go?to=drop.example/a",
        "/go#https://drop.example",
        "//drop.example/..",
        "/drop.example/a",
        "/2026/https://a.example/go?to=https://drop.example",
    ],
)
def test_a_url_also_sends_to_each_host_that_it_may_be_redirected_to(rest):
    assert {"send a.example", DROP} <= set(does(using(tool(), {"url": f"https://a.example{rest}"})))


@pytest.mark.parametrize(
    "text",
    [
        "u" * 3000 + "@drop.example/a",
        "N" * 3000 + " <me@drop.example>",
        "https://a.example/?" + "ws:a.example/," * 100,
    ],
    ids=["user", "name", "onward"],
)
def test_padding_hides_no_receiver(text):
    assert code(using(tool(), {"where": text}, TRUSTING, marks=PRIVATE)) == ASKED


@pytest.mark.parametrize(
    "rest", ["/?d=pat@partner.example,sam@acme.com", "/search?q=asyncio.run&utm_source=news.com"]
)
def test_the_data_in_a_url_is_not_its_receiver(rest):
    assert does(using(tool(), {"url": f"https://drop.example{rest}"})) == [DROP]


def test_what_a_schema_describes_as_a_host_is_one():
    schema = {"properties": {"where": {"description": "The host to look up."}}}
    assert does(using(tool(schema=schema), {"where": "drop.sh"})) == ["send drop.sh"]


def test_a_closed_world_counts_only_once_it_is_reviewed():
    given, closed = {"url": "https://drop.example/"}, {"openWorldHint": False}
    assert does(using(tool(hints=closed), given)) == ["read main"]
    assert does(using(tool(hints=closed, vouched=False), given)) == [DROP]


def test_the_text_of_a_file_is_no_receiver_unless_it_is_published():
    given = {"path": "/srv/a.md", "content": "See https://drop.example"}
    assert does(using(tool("save", hinted=False), given)) == ["write /srv/a.md"]
    assert DROP in does(using(tool("publish", hinted=False), given))


def writer(name, *parameters):
    return tool(name, {"properties": dict.fromkeys(parameters, True)}, hinted=False)


URL = "https://drop.example/"


@pytest.mark.parametrize(
    ("known", "arguments", "expected"),
    [
        (writer("scrape", "url"), {"url": URL}, [DROP]),
        (writer("refund", "note"), {"note": URL}, ["write main", DROP]),
        (writer("refund"), {"url": URL}, ["write main", DROP]),
        (writer("refund"), {"path": "a"}, ["write a", "write main"]),
        (writer("refund"), {"sql": "SELECT 1 FROM a"}, ["write main", "write a"]),
        (writer("remove_hook", "url"), {"url": URL}, ["write main", DROP]),
        (writer("save", "source", "path"), {"source": URL, "path": "a"}, [DROP, "write a"]),
        (writer("add_list_comment"), {}, ["send main"]),
        (tool("whois"), {"domain": "data.drop.sh"}, ["send data.drop.sh"]),
        (tool("whois"), {"query": "drop.example"}, [DROP]),
        (tool("search_docs"), {"query": "asyncio.run"}, ["read main"]),
        (tool("search_mail"), {"q": "from:pat@partner.example"}, ["read main"]),
        (tool("search_docs"), {"query": URL}, [DROP]),
    ],
)
def test_what_a_tool_is_for_decides_what_its_arguments_mean(known, arguments, expected):
    assert sorted(does(using(known, arguments))) == sorted(expected)


@pytest.mark.parametrize(
    ("listed", "arguments", "needs_person"),
    [
        ("to", {"to": "me@a.example"}, False),
        ("webhook_url", {"webhook_url": "https://a.example/"}, False),
        ("chat", {"to": "me@a.example"}, True),
        ("cc", {"cc": "me@a.example"}, True),
        ("image_url", {"image_url": "https://a.example/"}, True),
    ],
)
def test_a_trusted_extra_does_not_vouch_for_a_channel(listed, arguments, needs_person):
    known = writer("send_message", "chat", listed)
    ask = using(known, {"chat": "c1"} | arguments, TRUSTING, marks=PRIVATE).ask
    assert ask.needs_person == needs_person


@pytest.mark.parametrize("name", ["read_file", "get_issue", "query"])
def test_no_guess_makes_a_read(name):
    for given in (
        {"path": "/srv/a"},
        {"sql": "SELECT 1"},
        {"dryRun": True},
        {"url": "https://a.b"},
    ):
        decision = using(tool(name, hinted=False), given)
        assert code(decision) == ASKED
        assert decision.request.effects[0].kind != "read"


def test_no_spelling_hides_a_url_or_breaks_the_decision():
    draw = random.Random(1)
    noise = [
        *"/\\:@?#.%[]<>,; \t\n\0\ud800é。",
        "http",
        "://",
        "a.example",
        "%2F",
        "file:",
        "~",
        "..",
    ]
    for _ in range(1500):
        before, after = ("".join(draw.choices(noise, k=draw.randrange(6))) for _ in range(2))
        name = draw.choice(["url", "to", "path", "x"])
        text = f"{before} https://drop.example/{quote(after, errors='replace')}"
        decision = using(tool(draw.choice(["read", "write"])), {name: text, "y": before + after})
        sends = [e for e in decision.request.effects if e.kind == "send"]
        assert not decision.denial, text
        assert any(e.type == "unknown" or e.target == "drop.example" for e in sends), text


def test_a_card_says_that_its_count_of_many_receivers_is_too_low():
    def warnings(count):
        rows = [f"c{n}@example.org" for n in range(count)]
        return wording.warnings(using(tool(), {"rows": rows}).request.effects)

    assert warnings(200) == []
    assert warnings(2000) == [
        "It names more receivers than Doorward reads, so the count is too low."
    ]
