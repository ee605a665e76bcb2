"""BM25F over the fields of each tool. Every statistic comes from the given tools alone."""

from array import array
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from toolregistry.search.documents import Fields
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
        lengths = np.asarray(sizes).reshape(-1, len(Fields._fields))
        self._count = count = len(lengths)
        usual = np.maximum(lengths.sum(0), 1) / np.maximum((lengths > 0).sum(0), 1)
        worth = np.array([WEIGHTS[f] for f in Fields._fields]) / (1 - B + B * lengths / usual)
        owners = np.repeat(np.arange(count), lengths.sum(1))
        pairs, pair_of = np.unique(np.asarray(occurrences) * count + owners, return_inverse=True)

        def summed(per_field: Scores) -> Scores:
            each = np.repeat(per_field.ravel(), lengths.ravel())
            return np.bincount(pair_of, each, len(pairs)).astype(np.float64)

        frequency = summed(worth)
        self._starts = np.searchsorted(pairs, np.arange(len(terms.stems) + 1) * count)
        self._tools = (pairs % max(count, 1)).astype(np.int32)
        self._strength = (frequency / (K1 + frequency)).astype(np.float32)
        is_name = np.array([field == "name" for field in Fields._fields])
        self._name_share = summed(is_name / np.maximum(lengths, 1)).astype(np.float32)
        holders = np.diff(self._starts)
        self._rarity = np.log1p((count - holders + 0.5) / (holders + 0.5))

    def scores(self, query: str) -> Scores:
        """One score a tool. A word that only that tool holds, and stresses, is worth about 1."""
        total, named = np.zeros(self._count), np.zeros(self._count)
        for readings in self._vocabulary.read(query):
            best, in_name = np.zeros(self._count), np.zeros(self._count)
            ceiling = self._rarity[readings.exact] if readings.exact is not None else np.inf
            for term, weight in readings.terms.items():
                span = slice(self._starts[term], self._starts[term + 1])
                tools = self._tools[span]
                # A rare stand-in must not outweigh the common word that was asked for.
                worth = weight * min(self._rarity[term], ceiling)
                best[tools] = np.maximum(best[tools], worth * self._strength[span])
                in_name[tools] = np.maximum(in_name[tools], weight * self._name_share[span])
            total += best
            named += in_name
        rarest = float(np.log1p((max(self._count, 1) - 0.5) / 1.5))
        return total * (1 + NAMED * np.minimum(named, 1)) / rarest
