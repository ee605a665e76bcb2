"""Arguments as the trail keeps them."""

from governance import jsontext
from governance.detect import sanitize
from governance.jsontext import Json
from governance.limits.settings import LIMITS

KEPT_OF_LONG_STRING = 1024


def for_the_record(arguments: Json, pii_patterns: tuple[tuple[str, str], ...] = ()) -> Json:
    """The arguments without secrets or PII, shortened to a record's limit with every cut marked."""
    arguments = sanitize(arguments, pii_patterns)
    limit = LIMITS.recorded_argument_bytes
    size = len(jsontext.encode(arguments))
    if size <= limit:
        return arguments
    shortened = jsontext.map_strings(arguments, _shorten)
    fits = len(jsontext.encode(shortened)) <= limit
    return shortened if fits else f"[TRUNCATED:{size} bytes]"


def _shorten(text: str) -> str:
    cut = len(text) - KEPT_OF_LONG_STRING
    return f"{text[:KEPT_OF_LONG_STRING]}[TRUNCATED:{cut} characters]" if cut > 0 else text
