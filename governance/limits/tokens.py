"""An offline estimate of how many tokens a model spends on a JSON value."""

from governance.jsontext import Json


def estimate(value: Json) -> int:
    """One token for every four bytes of UTF-8 that the value's keys and scalars take."""
    return -(-size(value) // 4)


def size(value: Json) -> int:
    """Roughly the bytes that a value takes as JSON, without writing it out."""
    if isinstance(value, str):
        return len(value) if value.isascii() else len(value.encode(errors="replace"))
    if isinstance(value, dict):
        return sum([len(key) + 4 + size(item) for key, item in value.items()])
    if isinstance(value, list):
        return sum([1 + size(item) for item in value])
    return len(str(value))
