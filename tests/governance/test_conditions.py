import posixpath
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from urllib.parse import urlsplit

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from governance import jsontext
from governance.policy.cel_functions import domain, host, inside, under
from governance.policy.conditions import Undecided, Variables, condition

SATURDAY_NOON = datetime(2026, 7, 4, 12, tzinfo=UTC).timestamp()
seeded = settings(derandomize=True, max_examples=300, deadline=None)


def holds(source, args="{}"):
    return condition(source).holds(
        Variables(jsontext.loads(args), "shop/pay", "bot", SATURDAY_NOON)
    )


@pytest.mark.parametrize(
    ("source", "args", "value"),
    [
        ("args.n <= 5000", '{"n": 5000.00}', True),
        ("args.n <= 5000", '{"n": 5000.5}', False),
        ("args.n == 9007199254740993", '{"n": 9007199254740992}', False),
        ("has(args.n) && args.n > 0", "{}", False),
        ("args.?n.orValue(1) == 1", "{}", True),
        ("args.n > 0", '{"n": 1, "unread": 1e400, "also": "a\\u0000b"}', True),
        ("args.s.startsWith('a')", '{"s": "a\\ud83d"}', True),
        ("args['a-b'].lowerAscii() == 'x'", '{"a-b": "X"}', True),
        ("args.exists(key, key == 'force')", '{"force": 1}', True),
        ("args.exists // of its keys\n(key, key == 'force')", '{"force": 1}', True),
        ("args['for' + 'ce'] == 1", '{"force": 1}', True),
        ("tool == 'shop/pay' && agent == 'bot'", "{}", True),
        ("now.getDayOfWeek() == 6 && now.getHours('Europe/Paris') == 14", "{}", True),
        ("under(host(args.u), 'acme.example')", '{"u": "https://a.ACME.example.:8/"}', True),
    ],
)
def test_a_condition_sees_the_call(source, args, value):
    assert holds(source, args) is value


@pytest.mark.parametrize(
    ("source", "args"),
    [
        ("args.n > 0", "{}"),
        ("args.n > 0", '{"n": "1"}'),
        ("args.n > 0", '{"n": null}'),
        ("args.n", '{"n": 1}'),
        ("args.n > 0", "[]"),
        (f"args.n == {10**29}.0", f'{{"n": {10**29 + 1}}}'),
        ("args.n <= 5000", '{"n": 5000.0000000000000000001}'),
        ("args.n > 5000", '{"n": 1e400}'),
        ("args.s == 'main'", '{"s": "main\\u0000-evil"}'),
        ("size(args) > 0", '{"n\\u0000": 1, "n": 2}'),
        ("size(args) > 0", '{"\\ud800": 1, "\\ud801": 2}'),
        ("args.all.all(n, n >= 0)", jsontext.dumps({"all": [0] * 20_000})),
        ("inside(args.p, '/srv')", '{"p": "../etc"}'),
    ],
    ids=lambda text: text[:30],
)
def test_a_condition_that_cannot_be_sure_has_no_value(source, args):
    with pytest.raises(Undecided):
        holds(source, args)


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("args.n >", r"Syntax error.*\(line 1, column 9\)"),
        ("arg.n > 1", "undeclared reference to 'arg.n' "),
        ("hosts(args.u) == 'a'", "undeclared reference to 'hosts'"),
        ("inside(args.p)", "'inside'"),
        ("host(args.u)", "must be true or false"),
        ("true\0 && false", "plain text"),
        ("(" * 99 + "true" + ")" * 99, "recursion limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named_when_it_is_compiled(source, said):
    with pytest.raises(ValueError, match=said):
        condition(source)


def test_threads_share_a_condition():
    def judge(n):
        return holds("host(args.u) == '0.example'", f'{{"u": "http://{n % 2}.example"}}')

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(judge, range(400))) == [True, False] * 200


@pytest.mark.parametrize(
    ("path", "folder", "value"),
    [
        ("/srv/work", "/srv/work/", True),
        ("/srv//work/./a/../50%25 b", "/srv/work", True),
        ("/srv/work2/a", "/srv/work", False),
        ("/srv/work/../keys", "/srv/work", False),
        ("//etc/passwd", "/etc", True),
        ("/../../etc/passwd", "/etc", True),
        ("/a", "/", True),
        ("docs/../src/a", "src", True),
        ("a", ".", True),
        ("c:/Work/sub/../a.txt", "C:\\work", True),
        ("C:\\work\\..\\Windows", "C:\\work", False),
    ],
)
def test_a_path_is_inside_a_folder_or_not(path, folder, value):
    assert inside(path, folder) is value


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://Acme.Example./a?b=https://c.example", "acme.example"),
        ("https://acme.example@drop.example/", "drop.example"),
        ("https://drop.example#@acme.example", "drop.example"),
        ("http://[::FFFF:192.0.2.1]:80", "192.0.2.1"),
        ("http://192.0.2.1", "192.0.2.1"),
    ],
)
def test_a_url_has_one_host(url, name):
    assert host(url) == name


def test_an_address_has_one_domain_and_a_host_is_under_its_parents():
    assert domain('"Lee, Sam" <Sam+a@Acme.Example>') == domain("o'b@acme.example") == "acme.example"
    assert under("a.acme.example", "acme.example")
    assert under("acme.example", "acme.example")
    assert not under("notacme.example", "acme.example")


@pytest.mark.parametrize(
    ("helper", "arguments"),
    [
        *(
            (inside, (path, "/srv/work"))
            for path in ("a", "~/a", "/srv/work/%2e%2e/a", "/srv/work/..\\a", "file:///srv/work")
        ),
        *((inside, (path, "src")) for path in ("/src/a", "../x/src", "$HOME/a", "C:\\src")),
        *((inside, (path, "C:\\work")) for path in ("work\\a", "C:\\work\\.. \\a", "C:\\WORK~1")),
        *(
            (host, (url,))
            for url in (
                *("acme.example/a", "//acme.example", "https:///acme.example", "http://3221225985"),
                *("https://acme.example\\@drop.example", "https://a@b@acme.example"),
                *("https://acme.exam\tple", "https://acme%2eexample", "https://\u0430cme.example"),
                *("http://0xc0.0.2.1", "http://192.0.02.1"),
            )
        ),
        *(
            (domain, (address,))
            for address in (
                *("a@drop.example, b@acme.example", "a@drop.example <b@acme.example>", "a"),
                *("a%drop.example@acme.example", "a@acme.example\nBcc: b@drop.example"),
                *('"a@drop.example"@acme.example', "root, Sam <b@acme.example>"),
            )
        ),
        (under, ("https://drop.example/.acme.example", "acme.example")),
    ],
)
def test_what_could_be_read_in_two_ways_is_an_error(helper, arguments):
    with pytest.raises(ValueError, match=r"path|expected|unusual"):
        helper(*arguments)


def joined(*parts):
    return st.lists(st.sampled_from(parts), max_size=8).map("".join)


@seeded
@given(joined("/srv", "/work", "/..", "/.", "/", "/a", "2", "\\", "%2e", ".."))
def test_a_path_that_is_inside_resolves_inside(rest):
    path = f"/srv/work{rest}"
    try:
        verdict = inside(path, "/srv/work")
    except ValueError:
        return
    assert verdict == f"{posixpath.normpath(path)}/".startswith("/srv/work/")


@seeded
@given(joined("a.example", "b.example", "@", ":", "80", "/", "\\", "#", "?", ".", " ", "%2f"))
def test_two_url_parsers_agree_with_any_host_that_is_given(rest):
    try:
        name = host(url := f"https://{rest}")
        theirs = {urlsplit(url).hostname, httpx.URL(url).host}
    except (ValueError, httpx.InvalidURL):
        return
    assert {their.rstrip(".") for their in theirs} == {name}


def test_one_condition_follows_each_change_of_facts():
    whole = condition("type(args.n) == int && tool == 'a/b' && agent == 'bot'")
    first = Variables({"n": 1}, "a/b", "bot", 0)
    others = [{"args": {"n": True}}, {"args": {"n": 1.0}}, {"tool": "a/c"}, {"agent": "other"}]
    for _ in range(2):
        assert whole.holds(first)
        assert not any(whole.holds(first._replace(**other)) for other in others)
    early = condition("now.getHours() < 12")
    assert [early.holds(first._replace(at=hour * 3600)) for hour in (9, 15)] == [True, False]
