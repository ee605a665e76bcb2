"""Which of a catalogue's terms each word of a query may mean."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise, product
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from toolregistry.search import english
from toolregistry.search.words import stem, words

MAX_WORDS = 64
MAX_EXPANSIONS = 8
"""Of each kind, for one word."""
MAX_CORRECTIONS = 12
MIN_PART = 4

WEAK = 0.4
SYNONYM = 0.5
RELATIVE = 0.5
PART = 0.5
TYPO = 0.6
JOINED = 1.0


class Expansion(NamedTuple):
    exact: int | None
    terms: dict[int, float]
    """Each with how far to trust it. A tool scores for its best one."""


class Vocabulary:
    def __init__(self, spellings: Mapping[str, int], stems: Mapping[str, int]) -> None:
        self._spellings, self._stems = spellings, stems
        self._by_shape: dict[tuple[int, str], list[str]] = {}
        self._by_start: dict[str, list[str]] = {}
        self._by_end: dict[str, list[str]] = {}
        for word in spellings:
            if word.isalpha():
                self._by_shape.setdefault((len(word), word[0]), []).append(word)
                self._by_shape.setdefault((len(word), word[-3:]), []).append(word)
        for term in stems:
            if len(term) >= MIN_PART and term.isalpha():
                self._by_start.setdefault(term[:MIN_PART], []).append(term)
                self._by_end.setdefault(term[-MIN_PART:], []).append(term)

    def read(self, query: str) -> Iterator[Expansion]:
        said = words(query)
        asked = {stem(word): word for word in said if word not in english.STOP}
        joined = self._joined(said)
        corrections = MAX_CORRECTIONS
        for term, word in list(asked.items())[:MAX_WORDS]:
            exact, weak = self._stems.get(term), term in english.WEAK
            kinds = [
                (JOINED, joined.get(term, [])),
                (SYNONYM, self._known(english.SYNONYMS.get(term, ()))),
            ]
            if not weak:
                kinds += [(RELATIVE, self._relatives(term)), (PART, self._compounds(term))]
            if exact is not None:
                kinds.append((1.0, [exact]))
            elif not weak and word.isalpha():
                kinds.append((PART, self._parts(word)))
                if corrections and len(word) >= MIN_PART:
                    corrections -= 1
                    kinds.append((TYPO, self._corrections(word)))
            terms = {
                other: weight * (WEAK if weak else 1)
                for weight, others in sorted(kinds)
                for other in others[:MAX_EXPANSIONS]
            }
            if terms:
                yield Expansion(exact, terms)

    def _known(self, stems: Iterable[str]) -> list[int]:
        return [self._stems[term] for term in stems if term in self._stems]

    def _joined(self, said: list[str]) -> dict[str, list[int]]:
        """`key vault` for `keyvault`."""
        found: dict[str, list[int]] = {}
        for pair in pairwise(said):
            if (term := self._stems.get(stem("".join(pair)))) is not None:
                for word in pair:
                    found.setdefault(stem(word), []).append(term)
        return found

    def _relatives(self, term: str) -> list[int]:
        """What the stemmer keeps apart: `financial` and `finance`, `photo` and `photograph`."""
        return self._known(
            other
            for other in self._by_start.get(term[:MIN_PART], ())
            if other.startswith(term) or term.startswith(other) or other[:6] == term[:6]
        )

    def _compounds(self, term: str) -> list[int]:
        """`book` for `audiobook`."""
        return self._known(
            other
            for other in self._by_end.get(term[-MIN_PART:], ())
            if other.endswith(term) and other.removesuffix(term) in self._spellings
        )

    def _parts(self, word: str) -> list[int]:
        """`github` for `GitHub`, which was indexed as two words."""
        for cut in range(2, len(word) - 1):
            if len(parts := self._known((stem(word[:cut]), stem(word[cut:])))) == 2:
                return parts
        return []

    def _corrections(self, word: str) -> list[int]:
        """The nearest words that start alike or, for a long word, end alike."""
        if (swapped := word[1] + word[0] + word[2:]) in self._spellings:
            return [self._spellings[swapped]]
        edits = 1 if len(word) < 9 else 2
        # Short words that start differently are different words: `rain` and `train`.
        marks = (word[0], word[-3:]) if len(word) > 6 else (word[0],)
        candidates: list[str] = []
        for shape in product(range(len(word) - edits, len(word) + edits + 1), marks):
            candidates += self._by_shape.get(shape, ())
        near = process.extract(word, candidates, scorer=OSA.distance, score_cutoff=edits)
        return [self._spellings[other] for other, distance, _ in near if distance == near[0][1]]
