"""A guess at whether a tool only reads, from its name and description, to inform a reviewer.

A server chooses both texts, so no decision may rest on this. Calling a write a read is the costly
error: any sign of a change wins, and so does having no sign at all.
"""

import re
from itertools import pairwise
from typing import Literal, NamedTuple

from governance.jsontext import Object


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


READS = vocabulary("""
    analyze browse calculate check compare count describe diff explain fetch find get inspect list
    look lookup preview query read retrieve search show summarize validate view
""")
MUTATES = vocabulary("""
    accept acknowledge activate add append apply approve assign attach ban buy cancel clear click
    clone close copy create deactivate delete destroy detach disable dismiss drop edit enable erase
    exec execute follow generate grant import insert install invite invoke kill launch manage mark
    modify move navigate pay publish purge put reject remove rename reopen reorder replace reset
    restart restore retry revert revoke rotate save sell send set start stop submit subscribe
    terminate toggle transfer truncate uninstall update upload upsert write
""")
ALSO_NOUNS = vocabulary("""
    archive book call change charge checkout comment commit deploy fork link lock merge open order
    patch post push refund release reply request resolve run schedule star sync tag trigger
""")
"""They mean a change as the leading verb, and nothing after another: `commit`, `get_commit`."""
JOINERS = vocabulary("and or then")

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SENTENCE_END = re.compile(r"[.!?:;]\s|\n")
_STATEMENTS = re.compile(r"(?i)\b(sql|graphql|cypher|statements?|commands?|scripts?)\b")


class Suggestion(NamedTuple):
    effect: Literal["reads", "mutates"]
    reason: str


def is_annotated(tool: Object) -> bool:
    annotations = tool.get("annotations")
    return isinstance(annotations, dict) and any(
        isinstance(annotations.get(hint), bool) for hint in ("readOnlyHint", "destructiveHint")
    )


def suggest(tool: Object) -> Suggestion:
    name = words_in(str(tool.get("name", "")))
    opening = _SENTENCE_END.split(str(tool.get("description") or "")[:500].strip())[0]
    sentence = [_stem(word) for word in words_in(opening)]
    verbs = {
        "name": [word for word in name if word in MUTATES]
        or _verbs(name, next((i for i, word in enumerate(name) if _is_verb(word)), 0)),
        "description": _verbs(sentence, 0),
    }
    # In `merge_request_list` the last word is the verb, and the first is part of a noun.
    if name[-1:] in (["get"], ["list"]) and not MUTATES.intersection(name):
        verbs["name"] = name[-1:]
    for place, found in verbs.items():
        if changing := [verb for verb in found if verb not in READS]:
            return Suggestion("mutates", f"its {place} says '{changing[0]}'")
    if "query" in name and _STATEMENTS.search(opening):
        return Suggestion("mutates", "it runs statements that the caller writes")
    for place, found in verbs.items():
        if found:
            return Suggestion("reads", f"its {place} says '{found[0]}'")
    return Suggestion("mutates", "nothing says that it only reads")


def words_in(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)]


def _is_verb(word: str) -> bool:
    return word in READS or word in MUTATES or word in ALSO_NOUNS


def _stem(word: str) -> str:
    """A description says "Lists" as often as "List"."""
    forms = (word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word))
    return next(filter(_is_verb, forms), word)


def _verbs(words: list[str], first: int) -> list[str]:
    """The leading verb, and those joined to it: "get or create", "fetch a page and save it"."""
    joined = [word for before, word in pairwise(words) if before in JOINERS]
    leading = [word for word in words[first : first + 1] if _is_verb(word)]
    return leading + [word for word in joined if word in MUTATES]
