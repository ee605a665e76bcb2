import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from governance.errors import Problem
from governance.policy.document import PolicyError, parse, render
from governance.policy.variables import expand
from tests.installation import ACME

ALLOW = "allow: shop/*"
URL = "url: http://127.0.0.1:9/mcp"
NEXT = "\n        "


@pytest.mark.parametrize(
    ("old", "new", "line", "says"),
    [
        ("allow:", "alow:", 9, "support.alow: unknown key; did you mean 'allow'?"),
        (
            "servers:",
            "xyzzy:",
            4,
            "unknown key; use budgets, pii_patterns, servers, policies, agents",
        ),
        ("version: 1", "version: 2", 1, "version: expected 1"),
        ("version: 1", "", 1, "version: this key is required"),
        ("  acme:", "  Acme:", 3, "lower-case letters"),
        (ALLOW, "allow: shop", 9, "such as 'shop/*'"),
        (ALLOW, "deny: Shop/x", 9, "in lower case"),
        (ALLOW, "deny: shop/", 9, "a slash, and a tool"),
        (ALLOW, "deny: shop/a, shop/b", 9, "several go in a list"),
        (ALLOW, "deny: shop/a\xa0", 9, "no space around it"),
        (ALLOW, "allow: */read", 9, "put quotes around a pattern"),
        (ALLOW, "allow: [shop/a", 9, "flow sequence"),
        (ALLOW, f"{ALLOW}{NEXT}{ALLOW}", 10, "'allow' appears twice"),
        (ALLOW, f"allow:{NEXT}- shop/a{NEXT}- b", 11, "allow[1]: a pattern names"),
        (ALLOW, f"budgets:{NEXT}  per: day{NEXT}  request: 5", 11, "did you mean 'requests'?"),
        (ALLOW, "budgets: [{per: day}]", 9, "needs 'requests', 'tokens' or both"),
        (ALLOW, "budgets: [{requests: -1, per: day}]", 9, "greater than or equal to 0"),
        (ALLOW, "budgets: [{requests: '5', per: day}]", 9, "expected a whole number"),
        (ALLOW, "budgets: [{requests: true, per: day}]", 9, "expected a whole number"),
        (ALLOW, "budgets: [{requests: !!int '[', per: day}]", 9, "expected a whole number"),
        (ALLOW, "budgets: [{requests: 5, per: week}]", 9, "'session', 'hour', 'day' or 'month'"),
        (ALLOW, "rate_limits: [{calls: 5, seconds: 10s}]", 9, "without quotes or a unit"),
        (ALLOW, "approval: {hold_seconds: .nan}", 9, "approval.hold_seconds"),
        (ALLOW, "approval: {owner_may_approve: no}", 9, "expected true or false"),
        (ALLOW, "allow: shop/\x07", 9, "control character"),
        (URL, "cwd: /srv", 5, "needs either 'url' or 'command'"),
        (URL, f"{URL}{NEXT}args: [a]", 5, "'args' does not apply"),
        (URL, f"{URL}{NEXT}headers: {{'a b': c}}", 7, "not a valid HTTP header name"),
        (URL, f"{URL}{NEXT}headers: {{A: ${{B}}}}", 7, "put quotes around ${VARIABLES}"),
        ("    servers:", "\tservers:", 4, "indent with spaces"),
        ("version: 1", "version:\xa01", 2, "no-break space"),
        ("version: 1", "```yaml", 1, "Markdown fence"),
        ("version: 1", "// mine\nversion: 1", 2, "a comment starts with #"),
        (ACME, "// mine\n{\nversion: 1}", 3, "a comment starts with #"),
        (ACME, "# nothing", 1, "the file is empty"),
        (ACME, "- a", 1, "expected keys and values"),
    ],
)
def test_a_fault_is_named_with_its_line(old, new, line, says):
    with pytest.raises(PolicyError) as raised:
        parse(ACME.replace(old, new), "p.yaml")
    assert any(
        fault.startswith(f"p.yaml, line {line}: ") and says in fault
        for fault in str(raised.value).splitlines()
    ), raised.value


def test_every_fault_is_reported_at_once():
    with pytest.raises(PolicyError, match=r"line 9: .*\n.*line 11: "):
        parse(ACME.replace("allow:", "alow:").replace("owner", "ownr"))


@pytest.mark.parametrize("text", ["a: &a [*a]", "&a {<<: {<<: *a}}", "[" * 600])
def test_endless_nesting_is_refused(text):
    with pytest.raises(PolicyError, match="nesting"):
        parse(text)


@pytest.mark.parametrize(
    "text",
    [
        ACME.replace("\n", "\r\n"),
        f"---\n{ACME}...\n",
        ACME.replace(ALLOW, f"<<: {{allow: other/*, mode: enforce}}{NEXT}{ALLOW}{NEXT}deny:"),
        json.dumps(parse(ACME).content.as_written(), indent="\t"),
    ],
    ids=["CRLF", "document marks", "a merge and a blank", "JSON with tabs"],
)
def test_other_spellings_mean_the_same(text):
    assert parse(text).content == parse(ACME).content


def test_text_is_taken_as_typed():
    text = ACME.replace(URL, f"command: x{NEXT}args: [no, 007, 1.10, true, 2025-06-18]")
    server = parse(text).content.tenants["acme"].servers["shop"]
    assert server.args == ["no", "007", "1.10", "true", "2025-06-18"]


def test_whole_numbers_are_written_whole():
    text = f"budgets: {{tokens: 1e6, per: day}}{NEXT}approval: {{hold_seconds: 30}}"
    written = render(parse(ACME.replace(ALLOW, text)).content.as_written()["tenants"])
    assert "tokens: 1000000\n" in written
    assert "hold_seconds: 30\n" in written


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.text(max_size=8) | st.sampled_from(["~", "null", "<<", "=", "a\x85b", "1e3"])))
def test_what_is_rendered_reads_back_the_same(args):
    text = render({"a": {"servers": {"s": {"command": "x", "args": args}}}})
    assert parse(text).content.tenants["a"].servers["s"].args == args


def test_variables_are_filled_in_once():
    environ = {"A": "${B}", "EMPTY": ""}
    assert expand("${A} ${B:-b} ${EMPTY:-e} [${EMPTY}${B:-}] $A", environ) == "${B} b e [] $A"
    with pytest.raises(Problem, match="B is not set"):
        expand("${B}", environ)


@pytest.mark.parametrize(
    ("tenant", "said"),
    [
        ("pii_patterns: {ID: '(?<=a)b'}", "not an RE2 expression"),
        ("pii_patterns: {ID: 'a*'}", "matches empty text"),
        ("pii_patterns: {id: a}", "a label is"),
        ("policies: {p: {exceptions: {rule: pii.custm, tools: '*', reason: x}}}", "'pii.custom'"),
        ("policies: {p: {exceptions: {rule: pii.custom, tools: '*', reason: ' '}}}", "say why"),
        ("policies: {p: {inspection: {pii: mask}}}", "'redact'"),
    ],
)
def test_a_mistake_in_inspection_settings_is_named_with_its_line(tenant, said):
    with pytest.raises(PolicyError, match=f"line 4: .*{said}"):
        parse(f"version: 1\ntenants:\n  acme:\n    {tenant}\n")
