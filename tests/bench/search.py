"""Measures tool search: ranking, speed at 10,000 tools, and the token estimate.

The folder holds search-NAME.tools.jsonl, with a definition on each line, and
search-NAME.queries.jsonl, with a `query` and its `relevant` names. Its tools.jsonl and
results.jsonl are those of the detectors' benchmark. Without a folder, only speed is measured.
"""

import argparse
import asyncio
import hashlib
import json
import math
import random
import socket
import tempfile
import time
import timeit
from collections import defaultdict
from pathlib import Path
from statistics import mean

import numpy as np

from governance.limits import token_estimate
from tests.bench.detectors import rows
from toolregistry.search import Document, Embedder, Index

TOOLS = 10_000
TIMED_QUERIES = 300


def is_held_out(query):
    """Settings are chosen on the other half only."""
    return hashlib.sha256(query.encode()).digest()[0] % 2 == 1


def judged(names, relevant):
    gains = [1 / math.log2(rank + 2) for rank in range(5)]
    hits = [gain for gain, name in zip(gains, names, strict=False) if name in relevant]
    return len(hits) / len(relevant), sum(hits) / sum(gains[: len(relevant)])


def mistyped(query):
    """Swaps two letters in the longest word."""
    word = max(query.split(), key=len)
    at = len(word) // 2
    return query.replace(word, word[: at - 1] + word[at] + word[at - 1] + word[at + 1 :])


def ranking(folder, embedder):
    print("\nRanking (recall@5 / nDCG@5)")
    for path in sorted(folder.glob("search-*.tools.jsonl")):
        documents = [Document(f"s/{tool['name']}", tool) for tool in rows(path)]
        cases = rows(path.with_name(path.name.replace(".tools.", ".queries.")))
        runs = [("lexical", Index(documents), str), ("with a typo", Index(documents), mistyped)]
        if embedder:
            runs.append(("semantic", Index(documents, embedder), str))
        for title, index, typed in runs:
            parts = {"held out": [], "tuned on": [], "all": []}
            for case in cases:
                names = [name[2:] for name, _ in index.search(typed(case["query"]), 5)]
                for part in ("held out" if is_held_out(case["query"]) else "tuned on", "all"):
                    parts[part].append(judged(names, case["relevant"]))
            figures = (
                "{} ({}): {:.3f} / {:.3f}".format(part, len(scores), *np.mean(scores, 0))
                for part, scores in parts.items()
            )
            print(f"  {path.name.split('.')[0]:14}{title:13}" + "   ".join(figures), flush=True)


def invented():
    """Definitions and queries in made-up words, as unevenly used as real ones."""
    chance = random.Random(0)
    words = [
        "".join(chance.choices("etaoinshrdlucmfp", k=chance.randint(3, 11))) for _ in range(20_000)
    ]
    weights = np.cumsum(1 / np.arange(1, len(words) + 1)).tolist()

    def text(count, joiner=" "):
        return joiner.join(chance.choices(words, cum_weights=weights, k=count))

    definitions = [
        {
            "name": text(3, "_"),
            "description": text(40),
            "inputSchema": {"properties": {text(1): {"description": text(8)} for _ in range(4)}},
        }
        for _ in range(TOOLS)
    ]
    return definitions, [mistyped(text(chance.randint(2, 20))) for _ in range(TIMED_QUERIES)]


def published(folder):
    queries = [row["query"] for path in sorted(folder.glob("*.queries.*")) for row in rows(path)]
    definitions = [row["tool"] for row in rows(folder / "tools.jsonl")]
    return definitions, random.Random(0).sample(queries, min(len(queries), TIMED_QUERIES))


def spread(seconds):
    return "median {:.2f}, p99 {:.2f}, worst {:.2f} ms".format(
        *np.percentile(seconds, (50, 99, 100)) * 1000
    )


def cpu_time(work, *arguments):
    started = time.thread_time()
    work(*arguments)
    return time.thread_time() - started


async def beside(work, *arguments):
    """The work's result in a thread, and how late a timer and a socket are served meanwhile."""
    loop, delays = asyncio.get_running_loop(), []
    near, far = socket.socketpair()
    with near, far:
        far.setblocking(False)
        task = asyncio.create_task(asyncio.to_thread(work, *arguments))
        while not task.done():
            due = time.perf_counter() + 0.002
            await asyncio.sleep(0.002)
            near.send(b".")
            await loop.sock_recv(far, 1)
            delays.append(time.perf_counter() - due)
    return task.result(), spread(delays)


def speed(definitions, queries, embedder):
    print(f"\n{TOOLS:,} tools, {'semantic' if embedder else 'lexical'}")
    documents = []
    for number in range(TOOLS):
        copy, at = divmod(number, len(definitions))
        name = f"server{at // 40}-{copy}/{definitions[at]['name']}"
        documents.append(Document(name, definitions[at], key=f"{bool(embedder)}{number}"))
    print(f"  event loop's delay when idle: {asyncio.run(beside(time.sleep, 3))[1]}")
    for title in ("first build", "rebuild"):
        seconds, delays = asyncio.run(beside(cpu_time, Index, documents, embedder))
        print(f"  {title}: {seconds:.2f} s of CPU; event loop's delay: {delays}", flush=True)
    index = Index(documents, embedder)
    names = [mistyped(document.name) for document in documents[::100]]
    print(f"  search, CPU: {spread([cpu_time(index.search, query) for query in queries])}")
    print(f"  near names, CPU: {spread([cpu_time(index.near_names, name) for name in names])}")


def estimates(folder, counts):
    print("\nToken estimate: total over the true total; error of one sample")
    samples = [("definitions", row["tool"]) for row in rows(folder / "tools.jsonl")]
    samples += [(row["kind"], row["text"]) for row in rows(folder / "results.jsonl")]
    groups = defaultdict(list)
    for (kind, value), count in zip(samples, json.loads(counts.read_text()), strict=True):
        for group in (kind,) if kind == "definitions" else ("all results", kind):
            groups[group].append((token_estimate.estimate(value), count))
    for group, pairs in groups.items():
        guessed, true = np.transpose(pairs)
        median, p95 = np.percentile(abs(guessed / true - 1), (50, 95))
        print(f"  {group:12} {guessed.sum() / true.sum():.2f}; median {median:.0%}, p95 {p95:.0%}")
    texts = [value for kind, value in samples if kind != "definitions"]
    seconds = timeit.repeat(
        lambda: list(map(token_estimate.estimate, texts)), timer=time.thread_time, number=1
    )
    kilobytes = sum(len(text.encode()) for text in texts) / 1000
    print(f"  {mean(seconds) / kilobytes * 1e6:.1f} µs of CPU for each KB of results")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--model", help="a folder or a hub name: measure semantic ranking too")
    parser.add_argument("--counts", type=Path, help="true token counts, from count_tokens.js")
    options = parser.parse_args()
    if options.counts and not options.folder:
        parser.error("--counts needs the folder that was counted")
    with tempfile.TemporaryDirectory() as cache:
        embedder = Embedder(options.model, Path(cache)) if options.model else None
        if options.counts:
            estimates(options.folder, options.counts)
        if options.folder:
            ranking(options.folder, embedder)
        definitions, queries = published(options.folder) if options.folder else invented()
        speed(definitions, queries, None)
        if embedder:
            speed(definitions, queries, embedder)


if __name__ == "__main__":
    main()
