"""Arguments as the trail keeps them."""

from itertools import islice

from governance import jsontext
from governance.detect import sanitize
from governance.jsontext import Json
from governance.limit_settings import LIMITS

KEPT_OF_LONG_STRING = 1024
KEPT_LEVELS = 3
LONGEST_MARK = 32


def for_the_record(arguments: Json, pii_patterns: tuple[tuple[str, str], ...] = ()) -> Json:
    """The arguments without secrets or PII, shortened to a record's limit with every cut marked."""
    limit = LIMITS.recorded_argument_bytes
    if not (fits := len(jsontext.encode(arguments)) <= limit):
        arguments = _without_long_lists(arguments, limit, KEPT_LEVELS)
    clean = sanitize(arguments, pii_patterns, samples=True)
    if (fits and clean is arguments) or len(jsontext.encode(clean)) <= limit:
        return clean
    return _within(limit, jsontext.map_strings(clean, _shorten), clean, KEPT_LEVELS)


def _without_long_lists(value: Json, room: int, levels: int) -> Json:
    """One with more values than the record has bytes cannot be kept, so it need not be redacted."""
    if isinstance(value, dict) and levels:
        return {key: _without_long_lists(item, room, levels - 1) for key, item in value.items()}
    if any(islice(jsontext.leaves(value), room, None)):
        return cut_whole(len(jsontext.encode(value)))
    return value


def _within(room: int, shortened: Json, whole: Json, levels: int) -> Json:
    """An object's members share its room, so that a bulky one does not cost the short ones."""
    if len(jsontext.encode(shortened)) <= room:
        return shortened
    if levels and isinstance(shortened, dict) and 0 < len(shortened) == len(whole):
        share = (room - len(jsontext.encode(dict.fromkeys(shortened)))) // len(shortened)
        if share >= LONGEST_MARK:
            members = zip(shortened.items(), whole.values(), strict=True)
            return {key: _within(share, cut, uncut, levels - 1) for (key, cut), uncut in members}
    return cut_whole(len(jsontext.encode(whole)))


def cut_whole(size: int) -> str:
    return f"[TRUNCATED:{size} bytes]"


def _shorten(text: str) -> str:
    cut = len(text) - KEPT_OF_LONG_STRING
    return f"{text[:KEPT_OF_LONG_STRING]}[TRUNCATED:{cut} characters]" if cut > 0 else text
