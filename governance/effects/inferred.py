"""A guess at a call's effects, from names and values. It can only make the call stricter."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, filterfalse, islice, repeat, starmap
from typing import Literal

from governance.effects import hosts, paths, sql
from governance.effects.effect import COMMAND, MAX_EFFECTS, PLAIN_READ, Effect, Harm, mutates
from governance.effects.paths import Disk
from governance.effects.traits import Traits, may_hold_sql
from governance.jsontext import Json, Object
from governance.text import words_of

MAX_PATHS = 200

Role = Literal["receiver", "recipient", "domain", "term", "path", "content", "other"]
_ROLES: dict[Role, re.Pattern[str]] = {
    "receiver": re.compile(
        r"(?:.* )?(?:url|host|host ?name|webhook|callback|ip|ip address|recipient)s?|b?cc"
    ),
    "recipient": re.compile(r"to|(?:to )?phone(?: number)?s?|to (?:address|email|number)(?:e?s)?"),
    "domain": re.compile(r"(?:.* )?(?:domain|domain name|fqdn|site)"),
    "term": re.compile(r"q|(?:search )?(?:query|term|keyword|pattern)s?"),
    "path": re.compile(r"(?:.* )?(?:path|file|file ?name|filepath|dir|directory|folder)s?"),
    "content": re.compile(
        r"(?:(?:old|new|file) )?(?:content|text|string|str|data|body|diff|patch|source|code)s?"
    ),
}
"""A `recipient` is one only in a call that changes something: a read's `to` may end a range."""
_ADDRESSEE = re.compile(r"(?:.* )?(?:recipients?|webhook(?: url)?)")
"""Unlike a copy or a link, such a receiver leaves no need for a channel or a chat's id."""
_ON_THE_SERVER = re.compile(r"(?:file://)?/(?![/\\])[^@\s]*")
"""A URL with no host."""
_STARTS_LIKE_A_PATH = re.compile(r"\S*[./]")
_MAY_LEAD_SOMEWHERE = re.compile(r"[./:@%\\]|localhost|[^ -~]")
"""Any other text is a path or a receiver only by the name that it stands under."""
_BARE_HOST = re.compile(r"[\w-]+(?:\.[\w-]+)*")
_DOMAIN = re.compile(r"[\w-]+(?:\.[\w-]+)+")

Leaf = tuple[str, Role, str]


def effects_of(traits: Traits, arguments: Object, reads: bool, disk: Disk | None) -> list[Effect]:
    """`reads` is the word of a pin or of the policy."""
    harm = Harm.NONE if reads else Harm.DELETE if traits.deletes else Harm.CHANGE
    leaves = _leaves(arguments)
    found = list(_files(leaves, harm, disk)) if leaves else []
    if not traits.closed and (leaves or not reads):
        # The text of a file is full of URLs that nobody is going to call.
        saved = bool(harm and found) and not (traits.publishes or traits.addresses)
        sent = filterfalse(_is_file_text, leaves) if saved else leaves
        found += _first_distinct(_sends(traits, sent, reads))
    if traits.runs and not reads:
        found.append(COMMAND)
    statements = _statements(traits, arguments, reads)
    if statements and (reads or is_as_listed(traits, arguments)):
        return [*statements, *found]
    return [*statements, *found, Effect("write", harm=harm) if harm else PLAIN_READ]


def is_as_listed(traits: Traits, arguments: Object) -> bool:
    """A server may ignore an argument that it does not list, and do something else."""
    return all(map(traits.takes, arguments))


@lru_cache(maxsize=4096)
def is_made_to_send(traits: Traits) -> bool:
    """Any other tool may be given a URL too, and will still change something of its own."""
    if traits.parameters is None or traits.publishes or traits.addresses or traits.receivers:
        return True
    return any(_role(name[:100]) in ("receiver", "recipient") for name in traits.parameters)


def names_receiver(parameter: str) -> bool:
    return bool(_ROLES["receiver"].fullmatch(words_of(parameter[:100])))


def _first_distinct(effects: Iterator[Effect]) -> dict[Effect, None]:
    """A table may have an address in each row."""
    found: dict[Effect, None] = {}
    for effect in effects:
        found[effect] = None
        if len(found) > 2 * MAX_EFFECTS:
            break
    return found


def _files(leaves: list[Leaf], harm: Harm, disk: Disk | None) -> Iterator[Effect]:
    named = (
        text
        for _, role, text in leaves
        if "://" not in text or text.startswith("file:")
        if role == "path"
        or (harm and role in ("other", "term", "domain") and _may_be_protected(text, disk))
    )
    for path in islice(named, MAX_PATHS):
        yield paths.effect_on(path, harm, disk, declared=False)
    if harm and next(named, None):
        yield Effect("write", harm=Harm.UNBOUNDED)


def _is_file_text(leaf: Leaf) -> bool:
    """One that starts with a URL may say where to get the file."""
    _, role, text = leaf
    return role == "content" and not hosts.leading_url(text)


def _may_be_protected(text: str, disk: Disk | None) -> bool:
    """Under a name that says nothing. Prose has spaces, and a word alone may be anything."""
    if len(text) > paths.LONGEST_PATH or "\n" in text or not _STARTS_LIKE_A_PATH.match(text):
        return False
    # Following links is too slow for every date and ratio in a table.
    on_disk = (
        disk
        and ("/" in text or "\\" in text)
        and disk.has_start_of(text)
        and disk.leads_to_protected(text)
    )
    return bool(on_disk) or paths.is_protected(text)


def _sends(traits: Traits, leaves: Iterable[Leaf], reads: bool) -> Iterator[Effect]:
    addressed = False
    for name, role, text in leaves:
        if role == "receiver" or (role == "recipient" and not reads):
            if text.strip():
                is_addressee = role == "recipient" or _ADDRESSEE.fullmatch(words_of(name[:100]))
                addressed |= bool(is_addressee) and traits.takes(name)
                is_host = "host" in name.lower() and _BARE_HOST.fullmatch(text)
                yield from hosts.in_receiver(f"https://{text}" if is_host else text)
        elif (role == "domain" or name in traits.receivers) and _DOMAIN.fullmatch(text):
            yield from hosts.in_receiver(text)
        elif role == "term" and traits.searches and name not in traits.receivers:
            yield from hosts.in_prose(text)
        elif role != "path" or ":" in text or text.startswith(("//", "\\\\")):
            yield from hosts.in_text(text)
    if not reads and (traits.publishes or (traits.addresses and not addressed)):
        yield Effect("send")


def _statements(traits: Traits, arguments: Object, reads: bool) -> list[Effect]:
    found: list[Effect] = []
    for key, value in arguments.items():
        is_sql = key in traits.sql or key.lower() == "sql"
        if is_sql or (not reads and may_hold_sql(key)):
            for text in value if isinstance(value, list) else [value]:
                parsed = sql.effects_of(text, None) if isinstance(text, str) else ()
                # What is not understood may be no SQL at all, or a read in another dialect.
                if (is_sql and not reads) or any(effect.kind != "run" for effect in parsed):
                    found += parsed
    if not found:
        return found
    if reads:
        return found if any(e.kind == "write" for e in found) else [e for e in found if not e.harm]
    return (
        found if mutates(found) else [e._replace(kind="write", harm=Harm.UNCERTAIN) for e in found]
    )


def _leaves(arguments: Object) -> list[Leaf]:
    """Each text that may be a path or a receiver, with the name that it stands under."""
    found: list[Leaf] = []
    holders: list[tuple[str, Role, Json]] = [("", "other", arguments)]
    for name, role, value in chain.from_iterable(starmap(_members, holders)):
        if isinstance(value, str):
            if role == "receiver" and _ON_THE_SERVER.fullmatch(value):
                found.append((name, "path", value))
            elif role in ("receiver", "recipient", "path") or _MAY_LEAD_SOMEWHERE.search(value):
                found.append((name, role, value))
        elif isinstance(value, dict | list):
            holders.append((name, role, value))
        elif role in ("receiver", "recipient") and type(value) is int:
            found.append((name, role, str(value)))
    return found


def _members(name: str, role: Role, holder: Json) -> Iterator[tuple[str, Role, Json]]:
    """A key is a text too."""
    if isinstance(holder, list):
        yield from zip(repeat(name), repeat(role), holder)
        return
    for key, item in holder.items():
        if not key.isidentifier():
            yield name, "other", key
        yield (name, role, item) if role == "receiver" else (key, _role(key[:100]), item)


@lru_cache(maxsize=4096)
def _role(name: str) -> Role:
    words = words_of(name)
    return next((role for role, form in _ROLES.items() if form.fullmatch(words)), "other")
