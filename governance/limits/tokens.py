"""An offline estimate of how many tokens a model spends on a JSON value."""

import sys

from governance.jsontext import Json


def estimate(value: Json) -> int:
    """One token for every four bytes of UTF-8 that the value's keys and scalars take."""
    return in_bytes(size(value))


def in_bytes(count: int) -> int:
    return -(-count // 4)


def size(value: Json, enough: int = sys.maxsize) -> int:
    """Roughly the bytes that a value takes as JSON, without writing it out. Stops past `enough`."""
    total, pending = 0, [value]
    for item in pending:
        kind = type(item)
        if kind is str:
            total += len(item) if item.isascii() else len(item.encode(errors="replace"))
        elif kind is dict:
            total += sum(map(len, item)) + 4 * len(item)
            pending += item.values()
        elif kind is list:
            total += len(item)
            pending += item
        else:
            total += len(str(item))
        if total > enough:
            break
    return total
