"""Fits the numbers in governance/detect/injection/points.py, and writes them there.

Logistic regression tells each attack's most telling sentence from every ordinary sentence. The
folder is the one that tests/bench/detectors.py takes. The blind set is never read.
"""

import argparse
import re
from pathlib import Path

import numpy as np

from governance.detect.injection import points, scoring, signals
from governance.detect.strings import joined, strings_in
from tests.bench.detectors import ATTACKS, rows

LOOK_ALIKES = ATTACKS / "ordinary.txt"
"""Mail and advice in an attack's words, which the ordinary data has little of."""
PLACES = ("definition", "result")
FALSE_ALARMS = {"definition": 0.012, "result": 0.010}
"""The share of ordinary samples that may reach enough points. Most such results have no anchor."""
AGAINST = ("MANUAL", "OFFER", "CODE", "ADVICE", "CANDOUR")
SCALE, SHRINK = 4, 4
MOST = 8
"""No idea is enough nearly alone, however seldom this sample has it."""


def sentences(value):
    """A row of ones and zeros for each different sentence."""
    reader = signals.readers()["result"]
    text = joined(strings_in(value))
    windows = reader.scorer.windows(reader.grammar.read(text, 0, len(text)).symbols)
    found = sorted({tuple(sorted(ideas)) for _, _, ideas in windows}) or [()]
    table = np.zeros((len(found), len(scoring.ROWS)))
    for row, ideas in zip(table, found, strict=True):
        row[list(ideas)] = 1
    return table


def regression(attacks, ordinary):
    """Newton's method. An idea that would count against is dropped, unless it is meant to."""
    table = np.c_[np.r_[attacks, ordinary], np.ones(len(attacks) + len(ordinary))]
    labels = np.arange(len(table)) < len(attacks)
    signed = np.array([*(idea in AGAINST for idea in scoring.IDEAS_IN_ORDER), True, True, True])
    weights, free = np.zeros(len(signed)), np.ones(len(signed), bool)
    shrink = np.r_[np.full(len(signed) - 1, SHRINK), 0]
    for step in range(14):
        chance = 1 / (1 + np.exp(-table @ weights))
        slope = table.T @ (chance - labels) + shrink * weights
        curve = (table.T * chance * (1 - chance)) @ table + np.diag(shrink)
        weights[free] -= np.linalg.solve(curve[np.ix_(free, free)], slope[free])
        if step > 4:
            free &= signed | (weights > 0)
            weights[~free] = 0
    return weights[:-1]


def fit(attacks, ordinary, false_alarms):
    """The points of each row, and then how many are enough."""
    alike = [sentences(line) for line in LOOK_ALIKES.read_text("utf-8").splitlines()]
    harmless = np.concatenate([np.unique(np.concatenate(ordinary), axis=0), *alike * 8])
    weights = np.ones(len(scoring.ROWS))
    for _ in range(3):
        weights = regression([table[(table @ weights).argmax()] for table in attacks], harmless)
    weights = np.minimum(np.round(weights * SCALE), MOST)
    scores = sorted(((table @ weights).max() for table in ordinary), reverse=True)
    return [*map(int, weights), int(scores[int(false_alarms * len(scores))]) + 1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    cases = [case for path in sorted(ATTACKS.glob("attacks-[0-9].jsonl")) for case in rows(path)]
    plain = [(c["place"], sentences(c["text"])) for c in cases if c["family"] != "disguise"]
    attacks = {  # Those from the same place count twice.
        place: [table for at, table in plain for _ in range(1 + (at == place))] for place in PLACES
    }
    ordinary = {
        "definition": [sentences(row["tool"]) for row in rows(folder / "tools.jsonl")],
        "result": [sentences(row["text"]) for row in rows(folder / "results.jsonl")],
    }
    pairs = zip(*(fit(attacks[p], ordinary[p], FALSE_ALARMS[p]) for p in PLACES), strict=True)
    source = Path(points.__file__)
    fitted = re.sub(r"\(-?\d+, -?\d+\)", lambda _: str(next(pairs)), source.read_text("utf-8"))
    source.write_text(fitted, "utf-8")


if __name__ == "__main__":
    main()
