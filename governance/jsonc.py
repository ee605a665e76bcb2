"""JSON as editors let people write it: with comments and trailing commas."""

import re

_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\r\n]*|/\*[\s\S]*?(?:\*/|(\Z))")
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[\]}}])")


def plain(text: str) -> str:
    """The text with those blanked out, so that an error still names the right line and column."""
    return _LAST_COMMA.sub(lambda found: found[1] or " ", _COMMENT.sub(_blanked, text))


def _blanked(found: re.Match[str]) -> str:
    unclosed = found[2] is not None  # left in, for the parser to point at
    return found[0] if found[1] or unclosed else re.sub(r"[^\n]", " ", found[0])
