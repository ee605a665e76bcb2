"""Some detectors behind one prefilter, so that ordinary text is read once for all of them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from governance.detect.automata import matcher
from governance.detect.base import Detector
from governance.detect.names import KEYWORD
from governance.detect.pieces import COARSE_SIZE, SIZE, WHOLE, Piece, pieces_of
from governance.detect.registry import DETECTORS

ToScan = Sequence[tuple[Detector, Sequence[Piece]]]


class Scanner:
    def __init__(self, detectors: Iterable[Detector]) -> None:
        self._detectors = tuple(detectors)
        triggers = [(n, t) for n, d in enumerate(self._detectors) for t in d.triggers]
        self._owners = [number for number, _ in triggers]
        self._keyword = len(triggers)
        self._triggered = matcher([*(trigger for _, trigger in triggers), KEYWORD])
        self._always = [(d, WHOLE) for d in self._detectors if not d.triggers]

    def look(self, text: bytes) -> tuple[ToScan, bool]:
        """The detectors to run, each with its pieces, and whether a word may name a secret."""
        pieces: Mapping[int, Sequence[Piece]]
        if len(text) > 2 * SIZE:
            pieces, has_keyword = self._pieces(text)
        elif found := self._triggered(text):
            pieces, has_keyword = dict.fromkeys(self._owning(found), WHOLE), self._keyword in found
        else:
            return self._always, False
        triggered = [(self._detectors[number], pieces[number]) for number in sorted(pieces)]
        return [*self._always, *triggered], has_keyword

    def _pieces(self, text: bytes) -> tuple[Mapping[int, Sequence[Piece]], bool]:
        pieces, has_keyword = defaultdict(list), False
        for start, stop, end in pieces_of(text, COARSE_SIZE):
            found = self._triggered(text[start:end])
            has_keyword |= self._keyword in found
            for piece in pieces_of(text, SIZE, start, stop) if self._owning(found) else ():
                for number in self._owning(self._triggered(text[piece[0] : piece[2]])):
                    pieces[number].append(piece)
        return pieces, has_keyword

    def _owning(self, triggers: list[int]) -> set[int]:
        return {self._owners[trigger] for trigger in triggers if trigger != self._keyword}


@cache
def scanner(injection: bool, secrets: bool, pii: bool) -> Scanner:
    wanted = {"injection": injection, "secrets": secrets, "pii": pii}
    return Scanner(detector for detector in DETECTORS if wanted[detector.kind])
