"""BM25F over the fields of each tool. Every statistic comes from the given tools alone."""

from array import array
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from toolregistry.search.documents import FIELDS, Fields
from toolregistry.search.vocabulary import Vocabulary
from toolregistry.search.words import stem

K1 = 1.5
B = 0.6
WEIGHTS = {
    "server": 1.5,
    "name": 2.5,
    "title": 1.5,
    "aliases": 4.0,
    "summary": 1.5,
    "description": 1.0,
    "parameters": 0.3,
}
NAMED = 0.5
"""The most that a score grows by when the query holds every word of the tool's name."""

Scores = NDArray[np.float64]


class _Terms(dict[str, int]):
    """Numbers each word by its stem, on first sight."""

    def __init__(self) -> None:
        self.stems: dict[str, int] = {}

    def __missing__(self, word: str) -> int:
        term = self[word] = self.stems.setdefault(stem(word), len(self.stems))
        return term


class Lexical:
    def __init__(self, tools: Iterable[Fields]) -> None:
        terms, occurrences, sizes = _Terms(), array("q"), array("q")
        for tool in tools:
            for field in tool:
                occurrences.extend(map(terms.__getitem__, field))
                sizes.append(len(field))
        self._vocabulary = Vocabulary(terms, terms.stems)

        # From here on the work is numpy's, which lets go of the GIL.
        lengths = np.asarray(sizes).reshape(-1, len(FIELDS))
        self._count = count = len(lengths)
        usual = np.maximum(lengths.sum(0), 1) / np.maximum((lengths > 0).sum(0), 1)
        worth = np.array([WEIGHTS[f] for f in FIELDS]) / (1 - B + B * lengths / usual)
        owners = np.repeat(np.arange(count), lengths.sum(1))
        pairs, pair_of = np.unique(np.asarray(occurrences) * count + owners, return_inverse=True)

        def summed(per_field: Scores) -> Scores:
            each = np.repeat(per_field.ravel(), lengths.ravel())
            return np.bincount(pair_of, each, len(pairs)).astype(np.float64)

        terms_of, tools_of = np.divmod(pairs, max(count, 1))
        holders = np.bincount(terms_of, minlength=len(terms.stems))
        self._rarity: list[float] = np.log1p((count - holders + 0.5) / (holders + 0.5)).tolist()
        frequency = summed(worth)
        is_name = np.array([field == "name" for field in FIELDS])
        self._strengths, self._name_shares = (
            _Postings(terms_of, tools_of, values, len(holders))
            for values in (frequency / (K1 + frequency), summed(is_name / np.maximum(lengths, 1)))
        )

    def scores(self, query: str) -> Scores:
        """One score a tool. A word that only that tool holds, and stresses, is worth about 1."""
        total, named = np.zeros(self._count), np.zeros(self._count)
        for exact, terms in self._vocabulary.read(query):
            # A rare synonym must not outweigh the common word that was asked for.
            ceiling = np.inf if exact is None else self._rarity[exact]
            worth = {
                term: trust * min(self._rarity[term], ceiling) for term, trust in terms.items()
            }
            self._strengths.add_best(total, worth)
            self._name_shares.add_best(named, terms)
        rarest = float(np.log1p((max(self._count, 1) - 0.5) / 1.5))
        return total * (1 + NAMED * np.minimum(named, 1)) / rarest


class _Postings:
    """For each term, the tools that hold it, with a value. Rows arrive in order of term."""

    def __init__(
        self, terms: NDArray[np.intp], tools: NDArray[np.intp], values: Scores, term_count: int
    ) -> None:
        held = values > 0
        self._starts = np.searchsorted(terms[held], np.arange(term_count + 1))
        self._tools, self._values = tools[held], values[held]

    def add_best(self, total: Scores, weights: dict[int, float]) -> None:
        """Adds to each tool the greatest of its weighted values for these terms."""
        best = np.zeros(len(total))
        for term, weight in weights.items():
            rows = slice(self._starts[term], self._starts[term + 1])
            np.maximum.at(best, self._tools[rows], weight * self._values[rows])
        total += best
