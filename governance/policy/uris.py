"""Resource URIs in the form that patterns are matched against. A server gets the URI as sent."""

import re
from urllib.parse import unquote

_PARTS = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*:(?://[^/?#]*)?)?([^?#]*)(.*)", re.DOTALL)
_LOCAL = ("file:", "file://", "file://localhost")
_LOGIN_OR_USUAL_PORT = re.compile(r"(?<=//).*@|:(80|443)$")


def respelled(uri: str) -> str:
    """One spelling for all that a server may take as the same: escapes, case and slashes."""
    parsed = re.sub(r"[\t\r\n]", "", uri.strip())  # as URL parsers drop them
    start, path, rest = _split(unquote(unquote(parsed)).replace("\\", "/"))
    return start.lower() + re.sub(r"//+", "/", path) + rest


def readings(uri: str) -> set[str]:
    """What a URI may mean, since some servers resolve `..` and others take it as a name."""
    plain = respelled(uri)
    start, path, rest = _split(plain)
    # An escaped ? or # hides dot segments from a URL parser, but not from a file system.
    return {plain, start + _resolved(path) + rest, start + _resolved(path + rest)}


def aliases(uri: str) -> set[str]:
    """Its readings, and what they name to a server that looks only at the path.

    These can forbid a URI. To allow one they need not match, or no pattern could allow a query.
    """
    found = readings(uri)
    for start, path, _ in [*map(_split, found)]:
        local = _LOCAL if start.startswith("file:") else ()
        starts = {start, _LOGIN_OR_USUAL_PORT.sub("", start), *local}
        found.update(each + tail for each in starts for tail in (path, path.rstrip("/")))
    return found


def _split(uri: str) -> tuple[str, ...]:
    parts = _PARTS.fullmatch(uri)
    return parts.groups("") if parts else ("", uri, "")


def _resolved(path: str) -> str:
    kept: list[str] = []
    for segment in path.split("/"):
        if segment == "..":
            if kept and kept != [""]:
                kept.pop()
        elif segment != ".":
            kept.append(segment)
    return "/".join(kept)
