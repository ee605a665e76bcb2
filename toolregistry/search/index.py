"""An immutable index of one set of tools, safe to build in one thread and search from many."""

import time
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Indel

from toolregistry.search.documents import Document, fields
from toolregistry.search.embedding import Embedder, unit
from toolregistry.search.lexical import Lexical, Scores

MAX_QUERY = 1000
MAX_NAME = 200
LEXICAL_SHARE = 0.27
UNRELATED = 0.05
"""The cosine under which a tool needs a word in common with the query to be a result."""
NEAR = 0.6
GIL_SECONDS = 0.0005


class Index:
    def __init__(self, documents: Iterable[Document], embedder: Embedder | None = None) -> None:
        ordered = sorted(documents, key=attrgetter("name"))
        self._names = [document.name for document in ordered]
        self._folded = [name.casefold() for name in self._names]
        self._tools = [document.tool.casefold() for document in _releasing_gil(ordered)]
        self._called: dict[str, tuple[int, ...]] = {}
        for number, document in enumerate(_releasing_gil(ordered)):
            for name in set(map(_folded, (document.name, document.tool, *document.aliases))):
                self._called[name] = (*self._called.get(name, ()), number)
        self._lexical = Lexical(map(fields, _releasing_gil(ordered)))
        self._semantic = _SemanticIndex(ordered, embedder) if embedder and ordered else None

    def search(
        self, query: str, limit: int = 5, keep: Callable[[str], bool] | None = None
    ) -> list[tuple[str, float]]:
        """The best tools whose names pass `keep`, with scores from 0 to 1. Ties go by name."""
        query = query[:MAX_QUERY]
        if not query.strip():
            return []
        scores = self._scores(query)
        scores[list(self._called.get(_folded(query), ()))] = 1
        results: list[tuple[str, float]] = []
        scored = np.flatnonzero(scores > 0)
        for number in scored[np.argsort(-scores[scored], kind="stable")].tolist():
            if len(results) >= limit:
                break
            if keep is None or keep(self._names[number]):
                results.append((self._names[number], round(float(scores[number]), 4)))
        return results

    def near_names(self, name: str, limit: int = 3) -> list[str]:
        """The tools that a mistaken name may have meant, nearest first."""
        asked = _folded(name[:MAX_NAME])
        likeness = dict.fromkeys(self._called.get(asked, ()), 2.0)
        tool = asked.split("/", 1)[-1]
        for text, names in ((asked, self._folded), (tool, self._tools)):
            for _, _, number in process.extract(
                text, names, scorer=Indel.normalized_similarity, score_cutoff=NEAR, limit=20
            ):
                likeness.setdefault(
                    number,
                    Indel.normalized_similarity(asked, self._folded[number])
                    + Indel.normalized_similarity(tool, self._tools[number]),
                )
        nearest = sorted(likeness, key=lambda number: (-likeness[number], number))
        return [self._names[number] for number in nearest[:limit]]

    def _scores(self, query: str) -> Scores:
        lexical = self._lexical.scores(query)
        if self._semantic is None:
            return lexical / (1 + lexical)
        cosine = self._semantic.cosines(query)
        semantic = np.where((cosine > UNRELATED) | (lexical > 0), np.maximum(cosine, 0), 0)
        return (1 - LEXICAL_SHARE) * semantic + LEXICAL_SHARE * lexical / (1 + float(lexical.max()))


class _SemanticIndex:
    """A vector for each tool, then one for each alias."""

    def __init__(self, documents: list[Document], embedder: Embedder) -> None:
        self._embedder, self._count = embedder, len(documents)
        self._owners = np.repeat(np.arange(self._count), [len(each.aliases) for each in documents])
        aliases = [
            Document(alias, {"name": alias}, key=f"alias {alias}")
            for document in _releasing_gil(documents)
            for alias in document.aliases
        ]
        vectors = embedder.tools(_releasing_gil(documents + aliases))
        # What all the tools have in common tells none of them apart.
        self._vectors = unit(vectors - vectors[: self._count].mean(0) / 2)

    def cosines(self, query: str) -> Scores:
        """For each tool, the nearest of its definition and its aliases."""
        # Not `@`: BLAS would start threads, and round equal rows differently.
        cosines: Scores = np.einsum("ij,j->i", self._vectors, self._embedder.query(query))
        tools = cosines[: self._count].astype(np.float64)
        np.maximum.at(tools, self._owners, cosines[self._count :])
        return tools


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())


def _releasing_gil(documents: list[Document]) -> Iterator[Document]:
    """Release the GIL often while building, or the event loop waits for it at every socket call."""
    since = time.perf_counter()
    for document in documents:
        yield document
        if time.perf_counter() - since > GIL_SECONDS:
            time.sleep(0)
            since = time.perf_counter()
