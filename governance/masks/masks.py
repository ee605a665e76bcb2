"""One call's masks: the markers that it brings back, and those that its answer is given."""

import base64
import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import reduce
from types import MappingProxyType

from governance import jsontext
from governance.detect.markers import SECRET, START, tagged, untagged
from governance.detect.strings import as_found, paths_to, replaced, strings_in
from governance.jsontext import Json, Object, Path
from governance.masks.places import Place

Values = dict[str, str]
"""By marker. Text that only looks like a marker stands for itself."""

Issued = dict[tuple[str, str], str]
"""Markers, by their label and the text that they replace."""

CURSORS = "cursors"
"""The address under which the digests of a server's pagination cursors are kept."""

_LIKE_A_MARKER = re.compile(r"\[?REDACTED\\?:([A-Z][A-Z0-9_]*)(:\w*)?(?:\\*\])?")
"""Also one that was miscopied, which must not be saved in its value's place either."""
_IN_BASE64 = re.compile(
    "|".join(base64.b64encode(START[n:].encode()).decode()[: (10 - n) // 3 * 4] for n in (0, 1))
    + "|RURBQ1RFRD[o-r]"
)
"""`START` at each of base64's three alignments."""
_JSON_TEXT = re.compile(r'[\s\[{]+"')
_JSON_FILE = re.compile(r"(?i).*\.(?:json|ipynb|har|tfstate).*")


class Masks:
    """It does not change once it is made."""

    def __init__(
        self,
        places: Sequence[Place] = (),
        known: Mapping[str, Values] = MappingProxyType({}),
        digest: Callable[[Json], str] = jsontext.digest,
        params: Object | None = None,
        labels: Container[str] = (),
    ) -> None:
        """`known` is by a place's address. `digest` is keyed, so a tag gives no value away.

        A marker without a tag in the request's `params` is ours only if it has one of `labels`.
        """
        self.places, self._known, self._digest = places, known, digest
        self.written: dict[Place, set[str]] = {}
        """The markers in the request that will be restored, by place."""
        self.strays: list[str] = []
        """Those that cannot be."""
        self.known_secrets = _secrets_among(known) if known else []
        if params:
            self._sort_markers(params, labels)

    def was_given(self, cursor: str) -> bool:
        return jsontext.digest(cursor) in self._known.get(CURSORS, ())

    def marker(self, label: str, text: str) -> str:
        """Text from no place cannot be written back, so its marker needs no tag."""
        digest = self.places and self._digest([[place.address for place in self.places], text])
        return tagged(label, digest) if digest else untagged(label, text)

    def new_secrets(self, issued: Issued) -> list[str]:
        known = set(self.known_secrets)
        return [text for label, text in issued if label == SECRET and text not in known]

    def _sort_markers(self, params: Object, labels: Container[str]) -> None:
        if not (marked := {as_found(t): t for t in strings_in(params) if has_marker(t)}):
            return
        owners = {("arguments", *path): place for place in self.places for path in place.content}
        for path, found in paths_to(params, marked):
            place = next((owners[p] for p in _prefixes(path) if p in owners), None)
            values = self._known.get(place.address, {}) if place else {}
            if _IN_BASE64.search(text := marked[found]):
                self.strays.append(f"{START}…], inside base64,")
            for marker in _LIKE_A_MARKER.finditer(text):
                if marker[0] not in values:
                    self.strays += [marker[0]] if marker[2] or marker[1] in labels else []
                elif place and values[marker[0]] != marker[0]:
                    self.written.setdefault(place, set()).add(marker[0])

    def restored(self, arguments: Json) -> Json:
        """A copy in which each place's content has that place's values again."""
        copy: Json = jsontext.map_leaves(arguments, lambda leaf: leaf)
        for place in self.written:
            values = self._known[place.address]
            for *outer, key in place.content:
                holder: Json = reduce(lambda inner, step: inner[step], outer, copy)
                holder[key] = _unmasked({key: holder[key]}, values)[key]
        return copy

    def to_keep(self, answer: Json, issued: Issued) -> dict[str, Values]:
        """By address, what the markers in a masked answer stand for."""
        values = {marker: text for (_, text), marker in issued.items()}
        kept: dict[str, Values] = {}
        for text in strings_in(answer) if self.places else ():
            for place, part in self._parts_of(text) if "REDACTED" in text else ():
                for found in _LIKE_A_MARKER.finditer(part):
                    value = values.get(found[0], found[0])
                    if "\\" not in value or not _may_be_wrapped(place, text, found[0]):
                        kept.setdefault(place.address, {})[found[0]] = value
        return kept

    def _parts_of(self, text: str) -> Iterator[tuple[Place, str]]:
        """Several files come one after another, each under a line with its path.

        A file can hold such a line too, but then its path occurs twice and nothing is attributed.
        """
        if len(self.places) == 1:
            yield self.places[0], text
            return
        text = f"\n{text}"
        if all(text.count(f"\n{place.name}:") == 1 for place in self.places):
            starts = sorted((text.index(f"\n{place.name}:"), place) for place in self.places)
            ends = [start for start, _ in starts[1:]]
            for (start, place), end in zip(starts, [*ends, len(text)], strict=True):
                yield place, text[start:end]


def _secrets_among(known: Mapping[str, Values]) -> list[str]:
    start = f"{START}{SECRET}:"
    pairs = (pair for values in known.values() for pair in values.items())
    return [text for marker, text in pairs if marker.startswith(start) and marker != text]


def has_marker(text: str) -> bool:
    return "REDACTED" in text or bool(_IN_BASE64.search(text))


def _prefixes(path: Path) -> Iterator[Path]:
    return (path[:length] for length in range(len(path) + 1))


def _unmasked(value: Json, values: Values) -> Json:
    def restore(marker: re.Match[str]) -> str:
        return values.get(marker[0], marker[0])

    return replaced(
        value, {t: _LIKE_A_MARKER.sub(restore, t) for t in strings_in(value) if START in t}
    )


def _may_be_wrapped(place: Place, text: str, marker: str) -> bool:
    """Whether a server may have put the file into JSON, whose escapes are then not the file's."""
    is_own_json = _JSON_FILE.fullmatch(place.name) or f'"{marker}"' in text
    return bool(_JSON_TEXT.match(text)) and not is_own_json
