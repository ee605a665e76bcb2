"""A check's report for a terminal or a CI log.

Every line starts with our own words, and a server's text follows with its hidden characters
spelled out: it can neither move the cursor nor pass for a line of the report.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from rich.text import Text

from governance import jsontext
from toolregistry.pins.checking import ADDED, CHANGED, REMOVED, Item, Report, describe
from toolregistry.pins.diffs import ABSENT, Change, Span, visible

CONTEXT = 40
"""Characters kept on each side of a changed word."""
COLOURS = {CHANGED: "yellow", ADDED: "green", REMOVED: "red"}
COLOURS |= {"critical": "red", "warning": "yellow"}


def inert(text: str) -> str:
    # GitHub's and Azure's runners obey `##[…]` and `##vso[…]` anywhere in a line.
    return visible(text).replace("##[", "##\\x5b").replace("##vso[", "##vso\\x5b")


def drift_lines(report: Report) -> Iterator[Text]:
    for items, changes in _grouped([item for item in report.items if item.drift == CHANGED]):
        yield from _block(CHANGED, items, changes)
    for drift in ADDED, REMOVED:
        for item in report.items:
            if item.drift == drift:
                yield from _block(drift, [item], item.changes)


def finding_lines(report: Report) -> Iterator[Text]:
    for item in report.items:
        for finding in item.detected:
            yield _heading(finding.severity, f"{item.label}, at {finding.location}")
            yield Text(f"  {finding.rule}: {describe(finding.rule)}")
        if item.detected and item.offered:
            yield Text(f"  sha256 {item.offered.hash}\n", "dim")


def summary(report: Report) -> str:
    """Such as "12 tools, 1 prompt: 1 changed, 2 warnings"."""
    kinds = Counter(item.key[0] for item in report.items if item.offered)
    offered = [_counted(kinds["tool"], "tool")]
    offered += [_counted(kinds["prompt"], "prompt")] * bool(kinds["prompt"])
    offered += ["instructions"] * kinds["instructions"]
    drifts = Counter(item.drift for item in report.items)
    severities = Counter(found.severity for item in report.items for found in item.detected)
    said = [f"{drifts[drift]} {drift}" for drift in (CHANGED, ADDED, REMOVED) if drifts[drift]]
    for severity, noun in ("critical", "critical finding"), ("warning", "warning"):
        said += [_counted(severities[severity], noun)] * bool(severities[severity])
    return f"{', '.join(offered)}: {', '.join(said) or 'no findings'}"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _grouped(items: list[Item]) -> list[tuple[list[Item], list[Change]]]:
    """Each change once, under all who have it, so that the one that differs stands out."""
    holders: dict[str, tuple[Change, list[Item]]] = {}
    for item in items:
        for change in item.changes:
            sides = [side for side in (change.before, change.after) if side is not ABSENT]
            identity = jsontext.digest([list(change.path), change.kind, sides])
            holders.setdefault(identity, (change, []))[1].append(item)
    by_key, groups = {item.key: item for item in items}, defaultdict(list)
    for change, sharing in holders.values():
        groups[tuple(item.key for item in sharing)].append(change)
    blocks = [([by_key[key] for key in keys], changes) for keys, changes in groups.items()]
    if hashes_only := [item for item in items if not item.changes]:
        blocks.append((hashes_only, []))
    return sorted(blocks, key=lambda block: len(block[0]))


def _block(drift: str, items: list[Item], changes: list[Change]) -> Iterator[Text]:
    yield _heading(drift, ", ".join(item.label for item in items))
    if drift == CHANGED and not changes:
        yield Text("  The lockfile holds only hashes, so it cannot say what changed.", "dim")
    for change in changes:
        yield Text(f"  at {inert(change.field)}", "cyan")
        spans = change.spans
        if change.before is not ABSENT:
            yield _side("-", REMOVED, spans)
        if change.after is not ABSENT:
            yield _side("+", ADDED, spans)
    yield Text()


def _heading(word: str, rest: str) -> Text:
    return Text.assemble((word, f"bold {COLOURS[word]}"), " ", (inert(rest), "bold"))


def _side(sign: str, kind: str, spans: list[Span]) -> Text:
    line = Text(f"    {sign} ", COLOURS[kind])
    partly = any(span.kind == "same" for span in spans)
    for index, span in enumerate(spans):
        if span.kind == kind:
            line.append(visible(span.text), "reverse" if partly else None)
        elif span.kind == "same":
            line.append(visible(_shortened(span.text, index == 0, index == len(spans) - 1)))
    safe = inert(line.plain)  # A runner's command could straddle two spans.
    return line if safe == line.plain else Text(safe, COLOURS[kind])


def _shortened(text: str, first: bool, last: bool) -> str:
    if len(text) <= 3 * CONTEXT or (first and last):
        return text
    return f"{'' if first else text[:CONTEXT]}…{'' if last else text[-CONTEXT:]}"
