import hashlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from governance import jsontext
from governance.errors import Problem
from toolregistry.pins import lockfile, mcp_warden
from toolregistry.pins.definitions import INSTRUCTIONS, PROMPT, TOOL, Catalogue, Definition
from toolregistry.pins.diffs import ABSENT, Change, Span, differences, is_hidden, words

quick = settings(max_examples=100, derandomize=True, deadline=None)
texts = st.text(st.characters() | st.sampled_from('\\u"\u200b\ufe0f\ud83d <='), max_size=8)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2) | st.floats(-2, 2) | texts,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)

READ = Definition(TOOL, "read", {"name": "read", "description": "Lit un café.", "n": 1.0})
GREET = Definition(PROMPT, "greet", {"name": "greet"})
RULES = Definition(INSTRUCTIONS, "", {"instructions": "Be kind."})


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def rendered(*definitions):
    return lockfile.render(Catalogue(definitions={d.key: d for d in definitions}))


def test_version_1_never_changes():
    hashed = [
        (READ, r'{"description":"Lit un caf\u00e9.","n":1,"name":"read"}'),
        (GREET, '{"name":"greet"}'),
        (RULES, '{"instructions":"Be kind."}'),
    ]
    read, greet, rules = ({"definition": d.body, "sha256": sha256(text)} for d, text in hashed)
    expected = {"instructions": rules, "prompts": {"greet": greet}, "tools": {"read": read}}
    text = json.dumps(expected | {"version": 1}, indent=2, sort_keys=True, ensure_ascii=False)
    assert rendered(READ, GREET, RULES) == rendered(RULES, GREET, READ) == text + "\n"


@quick
@given(texts, values)
def test_any_definition_reads_back_and_hides_nothing_from_a_reviewer(name, value):
    body = jsontext.loads(jsontext.dumps({"name": name, "x": value}))
    text = rendered(definition := Definition(TOOL, body["name"], body))
    assert {c for c in text if is_hidden(c)} == {"\n"}
    assert lockfile.parse(text.encode().decode(), "lock").covers(definition)


def test_a_lockfile_saved_on_windows_is_the_same():
    saved = "\ufeff" + rendered(READ).replace("\n", "\r\n")
    assert lockfile.parse(saved, "lock").covers(READ)


def test_a_tool_that_respells_numbers_does_not_break_a_lockfile():
    respelled = (
        rendered(READ).replace('"version": 1', '"version": 1.0').replace('"n": 1.0', '"n": 1')
    )
    assert lockfile.parse(respelled, "lock").covers(READ)


GOOD = rendered(READ)
BROKEN = {
    "is empty": " \n",
    "holds pins": "{}",
    "not valid JSON": GOOD[:-9],
    "line 2: the lockfile has an unresolved merge conflict": GOOD.replace("\n", "\n<<<<<<< x\n", 1),
    "tool read has a hash that disagrees": GOOD.replace("café", "thé"),
    "upgrade Doorward": '{"version": 2, "anything": 1}',
    "not a number": GOOD.replace('"version": 1', '"version": true'),
    "version is not a number from 1": GOOD.replace('"version": 1', '"version": "1"'),
    "did you mean 'tools'": GOOD.replace('"tools"', '"tool"'),
    "'tools' is missing": '{"version": 1}',
    "definition of that name": GOOD.replace('"read": {', '"write": {'),
    "exactly 'definition' and 'sha256'": GOOD.replace('"sha256"', '"hash"'),
    "appears twice": GOOD.replace('"prompts"', '"tools"'),
    "'read' is not a SHA-256": '{"read": "abc"}',
}


@pytest.mark.parametrize("says", BROKEN)
def test_a_broken_lockfile_is_an_error_that_names_the_cause(says):
    with pytest.raises(Problem, match=f"^shop.lock.*{says}"):
        lockfile.parse(BROKEN[says], "shop.lock")


@pytest.mark.parametrize(
    ("sent", "as_go_writes_it"),
    [
        (r'"<b>&é\u2028\u001f\f\u007f"', '"\\u003cb\\u003e\\u0026é\\u2028\\u001f\\f\x7f"'),
        (r'"cut \ud83d"', '"cut \ufffd"'),
        ("[2.50,3.0,-0.0,1e2,1E-6,25e-8,1e-10]", "[2.5,3,-0,100,0.000001,2.5e-7,1e-10]"),
        ("[5e20,5e21,18014398509481985]", "[500000000000000000000,5e+21,18014398509481984]"),
        ('{"🙂":true,"\ufb01":null,"b":[],"B":{}}', '{"B":{},"b":[],"\ufb01":null,"🙂":true}'),
    ],
)
def test_wardens_hash_is_over_json_as_go_writes_it(sent, as_go_writes_it):
    hashed = f'{{"description":"","inputSchema":{as_go_writes_it},"name":"t"}}'
    assert mcp_warden.digest({"name": "t", "inputSchema": jsontext.loads(sent)}) == sha256(hashed)


def test_wardens_lockfile_covers_three_fields_even_of_a_tool_named_version():
    pinned = sha256('{"description":"","inputSchema":null,"name":"version"}')
    lock = lockfile.parse(json.dumps({"version": pinned}), "warden.lock.json")

    def covers(**fields):
        return lock.covers(Definition(TOOL, "version", {"name": "version"} | fields))

    assert not lock.vouches
    assert covers(title="Anything")
    assert not covers(description="New.")
    assert not covers(description=[])
    assert not covers(inputSchema=jsontext.loads("1e400"))


@quick
@given(values, values)
def test_there_are_differences_exactly_when_hashes_differ(before, after):
    assert bool(differences(before, after)) == (jsontext.digest(before) != jsontext.digest(after))


def test_differences_name_fields_and_do_not_shift_a_list():
    before = {"required": ["a", "b"], "max": 1, "hint": True, "gone": None}
    after = {"hint": 1, "max": 1.0, "required": ["new", "a", "b"]}
    assert differences(before, after) == [
        Change(("gone",), None, ABSENT),
        Change(("hint",), True, 1),
        Change(("required", 0), ABSENT, "new"),
    ]


@quick
@given(st.text("ab 日.\n"), st.text("ab 日.\n"))
def test_marked_words_spell_both_texts(before, after):
    spans = words(before, after)
    assert "".join(s.text for s in spans if s.kind != "added") == before
    assert "".join(s.text for s in spans if s.kind != "removed") == after


def test_a_rewritten_phrase_is_one_edit():
    assert words("Read the big file.", "Read a small file.") == [
        Span("same", "Read "),
        Span("removed", "the big"),
        Span("added", "a small"),
        Span("same", " file."),
    ]
