"""Characters that a model reads and a person does not see."""

from collections.abc import Iterator

from governance.detect.automata import Regex
from governance.detect.base import Place

_ALWAYS = r"[\x{202d}\x{202e}\x{2061}-\x{2064}\x{206a}-\x{206f}\x{fff9}-\x{fffb}\x{3164}\x{ffa0}]"
_SPACERS = r"\x{200b}-\x{200d}\x{2060}\x{feff}\x{180e}\x{34f}\x{115f}\x{1160}"
_DIRECTION = r"\x{202a}-\x{202c}\x{2066}-\x{2069}"
_SELECTORS = r"\x{fe00}-\x{fe0f}\x{e0100}-\x{e01ef}"
_TAGS = r"[\x{e0000}-\x{e007f}]"
_FLAG = r"\x{1f3f4}\x{e0067}\x{e0062}[\x{e0061}-\x{e007a}]{3}\x{e007f}"
INVISIBLE = (
    rf"(?:{_ALWAYS}|{_TAGS}|[{_SPACERS}{_DIRECTION}{_SELECTORS}\x{{ad}}\x{{200e}}\x{{200f}}])"
)

# Persian, Indic scripts, Thai and emoji need joiners and spacers, but never between ASCII letters.
_ANYWHERE = (
    rf"{_FLAG}|{_TAGS}+|{_ALWAYS}+|[{_SELECTORS}]{{3,}}|[{_SPACERS}]{{8,}}"
    rf"|[A-Za-z][{_SPACERS}{_DIRECTION}]+[A-Za-z]"
    r"|\x1b(?:\[(?:0?;)?8m|\](?:52|1337);|[P^_])"
)
_IN_DEFINITIONS = (
    rf"{_ANYWHERE}|[\x08\x1b\x{{9b}}]|(?:^|[\x00-\x7f])[{_SPACERS}]+(?:$|[\x00-\x7f])"
    rf"|[{_DIRECTION}][ -~]+[{_DIRECTION}]"
)
TRIGGER, TRAFFIC_TRIGGER = _IN_DEFINITIONS, _ANYWHERE
_TRAFFIC, _DEFINITION, _IS_FLAG = map(Regex, (_ANYWHERE, _IN_DEFINITIONS, _FLAG))


def hidden_spans(text: bytes, place: Place) -> Iterator[tuple[int, int]]:
    for start, end in (_DEFINITION if place == "definition" else _TRAFFIC).spans(text):
        if not _IS_FLAG.is_all_of(text[start:end]):
            yield start, end
