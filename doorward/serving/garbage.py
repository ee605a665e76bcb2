"""Garbage collection for imports and calls, which make many objects and few cycles."""

import gc

YOUNG_OBJECTS = 20_000
"""Above what calls in flight hold, so that they end before a collection has to look at them."""


def collect_rarely() -> None:
    gc.freeze()  # what is loaded by now stays, so collections need not walk it
    gc.set_threshold(YOUNG_OBJECTS)
