"""Runs the detectors over a JSON value and applies a treatment to what they find."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import re2

from governance.detect import fields, passages
from governance.detect.base import CRITICAL, SAMPLE, SEPARATOR, Hit, Kind, Place
from governance.detect.cursors import CURSOR
from governance.detect.markers import SECRET, Mask, untagged
from governance.detect.named import NAMED
from governance.detect.redaction import Span, redacted
from governance.detect.registry import CUSTOM, RULES
from governance.detect.scanner import ToScan, scanner
from governance.detect.strings import as_found, joined, paths_to, replaced, strings_in
from governance.jsontext import Json, Path, dotted

Action = Literal["block", "mask", "redact", "warn", "ignore"]
"""`mask` is `block` for the result of a write: what would stop it is masked instead."""
Patterns = tuple[tuple[str, str], ...]
Caught = dict[tuple[str, str], dict[str, None]]
"""The first strings that each rule caught, at each severity."""

MAX_FINDINGS = 50
MAX_PER_RULE = 10
ENOUGH_HITS = 50
"""Of a detector that has blocked the text, after which it looks no further."""
_PLAIN_KEY = re.compile(r"[\w$@/.-]{1,64}", re.ASCII)


class Finding(NamedTuple):
    rule: str
    category: str
    severity: str
    location: str


class Inspection(NamedTuple):
    value: Json
    findings: tuple[Finding, ...]
    blocked: bool


@dataclass(frozen=True, slots=True)
class Treatment:
    injection: Action = "block"
    secrets: Action = "block"
    pii: Action = "ignore"
    patterns: Patterns = ()
    """A tenant's own PII: pairs of a label and a re2 pattern."""
    waived: frozenset[str] = frozenset()
    samples: bool = False
    """Whether a value counts as a secret by its place alone, however it looks."""
    let_through: passages.LetThrough | None = None

    def counts(self, rule: str, severity: str) -> bool:
        return rule not in self.waived and (severity != SAMPLE or self.samples)

    def blocks(self, kind: Kind, hit: Hit) -> bool:
        is_critical = (hit.severity or RULES[hit.rule].severity) == CRITICAL
        return is_critical and getattr(self, kind) == "block" and hit.rule not in self.waived

    def without_redaction(self) -> "Treatment":
        """For text that must not be altered: what would be redacted blocks, or passes if PII."""
        return replace(
            self,
            injection="block" if self.injection == "redact" else self.injection,
            secrets="block" if self.secrets == "redact" else self.secrets,
            pii="warn" if self.pii == "redact" else self.pii,
        )

    def replaces(self, kind: Kind, rule: str, severity: str, place: Place) -> bool:
        action: Action = getattr(self, kind)
        if action == "redact" and rule == CURSOR.id:
            return self.samples
        if action == "redact":
            return kind != "injection" or severity == CRITICAL
        if action == "mask":
            return RULES[rule].masked or severity == CRITICAL
        return action == "block" and place == "result" and RULES[rule].masked


class _Judged(NamedTuple):
    value: Json
    """To pass on."""
    caught: Caught
    blocked: bool


_REPORTING = Treatment(pii="warn")


@lru_cache(maxsize=1024)
def _custom(pattern: str) -> Any:
    """Compiled alone: in the shared automaton, one tenant's costly pattern would slow everyone."""
    options = re2.Options()
    options.never_nl = options.never_capture = True
    return re2.compile(f"(?m){pattern}".encode(), options)


def _hits(text: bytes, place: Place, treatment: Treatment) -> tuple[list[tuple[Kind, Hit]], bool]:
    """Also says whether the text has a word that may name a secret."""
    pii = treatment.pii != "ignore"
    injection, let_through = treatment.injection != "ignore", treatment.let_through
    wanted = scanner(injection and not let_through, treatment.secrets != "ignore", pii)
    to_scan, has_keyword = wanted.look(text)
    if hits := _scanned(to_scan, text, place, treatment):
        hits = _each_secret_once(hits)
    # Read apart: the scanner stops after enough hits, and those may all be let through.
    if injection and let_through:
        counted = passages.flagged(text, place, let_through)
        hits[:0] = [("injection", hit) for passage in counted for hit in passage.hits]
    for label, pattern in treatment.patterns if pii else ():
        matches = (match for match in _custom(pattern).finditer(text) if match[0].strip(b"\0"))
        hits += [("pii", Hit(CUSTOM.id, match.start(), match.end(), label)) for match in matches]
    return hits, has_keyword


def _scanned(
    to_scan: ToScan, text: bytes, place: Place, treatment: Treatment
) -> list[tuple[Kind, Hit]]:
    hits: list[tuple[Kind, Hit]] = []
    for (kind, rules, _, scan), pieces in to_scan:
        # A finding locates only the string, so further hits in the last string add nothing.
        once = kind == "pii" and len(rules) == 1 and treatment.pii != "redact"
        last, settled = text.rfind(0) if once else len(text), False
        for hit in scan(text, place, pieces):
            hits.append((kind, hit))
            settled = settled or (kind == "injection" and treatment.blocks(kind, hit))
            if hit.start > last or (settled and len(hits) >= ENOUGH_HITS):
                break
    return hits


def _each_secret_once(hits: list[tuple[Kind, Hit]]) -> list[tuple[Kind, Hit]]:
    """Drop a name-based hit where another rule hit too, so that one exception waives the secret."""
    taken = {
        hit.start
        for kind, hit in hits
        if kind == "secrets" and hit.rule != NAMED.id and hit.severity != SAMPLE
    }
    return [(kind, hit) for kind, hit in hits if hit.rule != NAMED.id or hit.start not in taken]


def _hits_by_string(
    text: bytes, hits: list[tuple[Kind, Hit]]
) -> Iterator[tuple[int, int, int, Kind, Hit]]:
    """Each hit's part in each string that it touches: the string's number and offsets in it."""
    number = base = position = 0
    for kind, hit in sorted(hits, key=lambda pair: pair[1].start):
        if passed := text.count(b"\0", position, hit.start):
            number += passed
            base = text.rindex(b"\0", position, hit.start) + 2
        position = hit.start
        if position >= base and text.find(0, position, hit.end + 1) < 0:  # Within one string.
            if text[position : hit.end].strip(b"\n"):
                yield number, position - base, hit.end - base, kind, hit
            continue
        parts = text[max(hit.start, base) : hit.end].split(SEPARATOR.encode())
        start = max(hit.start - base, 0)
        for step, part in enumerate(parts):
            if part.strip(b"\n\0"):
                # A span may begin or end part of the way through a separator.
                inside = part.startswith(b"\0\n")
                size = len(part.removeprefix(b"\0\n").removesuffix(b"\n\0"))
                first = 0 if step or inside else start
                yield number + step + inside, first, first + size, kind, hit


def _judge(value: Json, place: Place, treatment: Treatment, mask: Mask) -> _Judged:
    strings = strings_in(value)
    text = joined(strings)
    hits, has_keyword = _hits(text, place, treatment)
    reads_fields = has_keyword and treatment.secrets != "ignore"
    has_fields = reads_fields and fields.may_occur_in(strings, text)
    if not (hits or has_fields):
        return _Judged(value, {}, False)
    caught: Caught = defaultdict(dict)
    spans: dict[str, list[Span]] = defaultdict(list)
    blocked, whole = False, set[str]()
    for number, start, end, kind, hit in _hits_by_string(text, hits):
        severity = hit.severity or RULES[hit.rule].severity
        if kind == "secrets" and severity != SAMPLE and end - start == len(strings[number]):
            whole.add(strings[number])
        if not treatment.counts(hit.rule, severity):
            continue
        action = getattr(treatment, kind)
        if kind == "pii" and action == "block":
            severity = CRITICAL
        blocked |= action == "block" and severity == CRITICAL
        if treatment.replaces(kind, hit.rule, severity, place):
            spans[strings[number]].append((start, end, hit.label))
        if len(examples := caught[hit.rule, severity]) < MAX_PER_RULE:
            examples[as_found(strings[number])] = None
    if has_fields:
        found = [
            field
            for field in fields.secrets_in(value)
            if treatment.counts(NAMED.id, field.severity) and field.text not in whole
        ]
        for field in found[:MAX_PER_RULE]:
            caught[NAMED.id, field.severity][field.text] = None
        if found and treatment.replaces("secrets", NAMED.id, NAMED.severity, place):
            value = fields.with_leaves(value, {f.path: mask(SECRET, f.text) for f in found})
    if spans:

        def again(inner: Json) -> Json:
            return _judge(inner, place, treatment, mask).value

        changes = {old: redacted(old, within, mask, again) for old, within in spans.items()}
        value = replaced(value, changes)
    return _Judged(value, caught, blocked)


@lru_cache(maxsize=4096)
def _harmless(key: str, patterns: Patterns) -> bool:
    hits, _ = _hits(key.encode(), "definition", Treatment(pii="warn", patterns=patterns))
    return all(hit.severity == SAMPLE for _, hit in hits)


def _location(root: str, path: Path, caught: set[str], patterns: Patterns) -> str:
    """A finding's path. Keys are untrusted too, so any but a plain, harmless one becomes `*`."""
    steps: list[str | int] = [root] if root else []
    for step in path:
        shown = isinstance(step, int) or (
            step not in caught and _PLAIN_KEY.fullmatch(step) and _harmless(step, patterns)
        )
        steps.append(step if shown else "*")
    return dotted(tuple(steps))


def _findings(
    value: Json,
    caught: Caught,
    place: Place,
    root: str,
    patterns: Patterns,
) -> tuple[Finding, ...]:
    """Criticals first, and within a severity every rule once before any rule twice."""
    wanted = set[str]().union(*caught.values())
    paths = paths_to(value, wanted)
    ranked = []
    for (rule, severity), examples in caught.items():
        found = [path for path, string in paths if string in examples]
        for rank, path in enumerate(found[:MAX_PER_RULE]):
            ranked.append((severity != CRITICAL, rank, rule, severity, path))
    ranked.sort()
    findings: dict[Finding, None] = {}
    for _, _, rule, severity, path in ranked[:MAX_FINDINGS]:
        location = _location(root, path, wanted, patterns)
        findings[Finding(rule, _category(rule, place), severity, location)] = None
    return tuple(findings)


def _category(rule: str, place: Place) -> str:
    category = RULES[rule].category
    poisoning = category == "prompt_injection" and place == "definition"
    return "tool_poisoning" if poisoning else category


def inspect(
    value: Json,
    place: Place,
    treatment: Treatment = _REPORTING,
    root: str = "",
    mask: Mask = untagged,
) -> Inspection:
    """Check every key and string. The value comes back as it is, unless something was redacted."""
    passed, caught, blocked = _judge(value, place, treatment, mask)
    findings = _findings(value, caught, place, root, treatment.patterns) if caught else ()
    return Inspection(passed, findings, blocked)


@lru_cache(maxsize=1024)
def _sanitizing(patterns: Patterns, samples: bool) -> Treatment:
    return Treatment("ignore", "redact", "redact", patterns, samples=samples)


def sensitive_spans(text: bytes, patterns: Patterns) -> list[Span]:
    """What a record would hide of a text that detectors read."""
    hits, _ = _hits(text, "result", _sanitizing(patterns, True))
    return [(hit.start, hit.end, hit.label) for _, hit in hits]


def sanitize(value: Json, patterns: Patterns = (), *, samples: bool = False) -> Json:
    """The value with every secret and all PII redacted, for records and logs."""
    return _judge(value, "result", _sanitizing(patterns, samples), untagged).value
