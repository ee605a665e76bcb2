"""Who would receive a request: the hosts and e-mail addresses in a text.

The server reads the text again in its own way, so a receiver that is spelled oddly is `unknown`,
which nothing trusts.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING
from urllib.parse import unquote

from governance import windows_paths
from governance.effects.effect import TOO_MANY_URLS, Effect
from governance.policy import cel_functions
from governance.text import printable, vocabulary

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

MAX_SHOWN = 100
MAX_URLS = 200
MAX_ONWARD = 10
MAX_LENGTH = 2000
"""Of a URL or a list of receivers. A longer one is not read, and goes to an unknown receiver."""
NETWORK_SCHEMES = vocabulary("ftp ftps git gopher http https ldap ldaps sftp smb ssh ws wss")
_UNLISTED_DOMAINS = vocabulary("corp example internal invalid lan local localhost test")
_ALSO_EXTENSIONS = vocabulary("""
    ac am cc id in java map md mk ml mo mov name next pl pm ps pub py rs sh so tf zip
""")
"""Top-level domains that more often end the name of a file or of a field."""

_SCHEME = (
    r"(?i)(?:https?://|\b(?:https?|ftp|wss?):[/\\]*+(?=[^\s/\\])"
    r"|\b(?!file:///(?![/\\]))[a-z][a-z0-9+.-]{0,20}://)"
)
_URL = re.compile(rf"{_SCHEME}\S+")
_LEADING_URL = re.compile(rf"{_SCHEME}(?:[^/?#]*@)?\S+")
"""Parsers take spaces in a user's name."""
_CONTROL = re.compile(r"[\x00-\x1f\xad\u200b\u2060\ufeff]")
_WORD = re.compile(r"[^,;\s]+")
_SEVERAL_URLS = re.compile(r"[^\s,;|]*+.+://", re.DOTALL)
_HOST = re.compile(
    r"(?:[/\\]{2})?(?:[^\s@/]+@)?(?P<host>[\w-]+(?:[.。][\w-]+)*\.?|\[[\dA-Fa-f.]*:[\dA-Fa-f.]*:[\w:.%]+\])"
    r"(?P<rest>(?::(?!//)[\w~/]|[/\\?#])(?s:.*))?"
)
_PLACE_IN_FILE = re.compile(r"(?::\d+){0,2}|#[\w-]+")
_IP = re.compile(r"\d+(?:\.\d+){3}|\[.*")
_CONNECTS = re.compile(
    r"amqp|file|ftp|git|gopher|grpc|http|imap|ldap|mongo|mqtt|nfs|postgres|redis|rsync|rtmp|rtsp|smb"
    r"|smtp|socks|sql|ssh|tcp|telnet|udp|\b(?:abfss?|az|gs|s3a?|wss?)\b"
)
"""In an argument, unlike in a resource's URI, a database or a bucket is a receiver too."""
_OWN_NAME = re.compile(r"//[a-z][\w-]*(?:$|[/?#\"'`)\]}>,;])")
_MAILBOX = re.compile(
    r"(?:mailto:)?(?:[^@<>,;]*<[^@\s]+@[^@\s]+>|[^@\s<>]+@[^@\s<>/:,;(]+)(?P<comment> ?\(.*\))?"
)
_AFTER_HOST = re.compile(r"[^/]*//[^/?#]*(.*)", re.DOTALL)
_ONWARD = re.compile(
    r"(?i)(?=(?:(?:https?|ftp|wss?):[/\\\s]*+|[/\\]\s*+[/\\](?=[^/\\?#&]*[.\d]))([^\s&]+))"
)
_ONWARD_BARE = re.compile(r"^/([^/?#]+)|[?&](?:q|query|highlight|utm_\w+)=[^&#]*|=([^&#]+)")
"""A first step or a value that may be a host. What is searched for or tracked is none."""
_ENCODED_URL = re.compile(r"aHR0c[A-Za-z0-9+/_-]{8}|68747470(?:73)?3[aA]")
"""`http` in base64 or hexadecimal."""


def in_text(text: str) -> Iterator[Effect]:
    """Of each URL anywhere in it, and of the whole text if that is a host or lists receivers."""
    yield from in_prose(text)
    if "." in text and all(_is_address(w) or is_host(w) for w in _words(text)):
        for word in _words(text):
            yield from [_address(word)] if _is_address(word) else of_url(_as_url(word))
        return
    whole = _as_parsed(text)
    if "@" in whole:
        addresses = list(filter(_is_address, _parts(text))) or filter(_is_address, [whole])
        yield from map(_address, addresses)
    if is_host(unquote(whole)) and not _is_address(whole):
        yield from of_url(_as_url(whole))


def in_prose(text: str) -> Iterator[Effect]:
    """Of each URL anywhere in it."""
    urls = dict.fromkeys(found[0] for found in _URL.finditer(text)) if ":" in text else {}
    if leading := leading_url(text):
        urls[leading] = None
    for url in islice(urls, MAX_URLS):
        if is_remote(url):
            yield from of_url(url.rstrip(".,;:!)]}>\"'`*"))
    if len(urls) > MAX_URLS:
        yield TOO_MANY_URLS


def leading_url(text: str) -> str:
    """What a server would call that took the whole text for a URL. Empty if it is none."""
    found = _LEADING_URL.match(_as_parsed(text)) if ":" in text else None
    return found[0] if found else ""


def of_path(path: str) -> Iterator[Effect]:
    """Windows opens a share for any program. Elsewhere, two slashes may be a slip for one."""
    if (host := windows_paths.host_of(path)) and ("." in host or "\\" in path):
        yield _receiver(f"https://{host}")


def in_receiver(text: str) -> Iterator[Effect]:
    """Of a text that is known to name a receiver, and so always has one."""
    text = text.strip()
    if "://" in text:
        yield from of_url(text)
    elif any(map(_is_address, parts := _parts(text))):
        yield from map(_address, parts)
    elif _HOST.fullmatch(text[:MAX_LENGTH]) and ("." in text or is_host(text)):
        yield from of_url(_as_url(text))
    else:
        yield unknown(text)


def of_url(url: str) -> Iterator[Effect]:
    """Its host, and each that it names further on, to which the first may redirect."""
    yield (first := _receiver(url))
    if first.type == "unknown" or not (after := _AFTER_HOST.match(url)):
        return
    rest = unquote(unquote(unquote(after[1])))
    onward = dict.fromkeys(found[1] for found in _ONWARD.finditer(rest))
    for target in islice(onward, MAX_ONWARD):
        yield _receiver(f"https://{target}")
    if len(onward) > MAX_ONWARD:
        yield TOO_MANY_URLS
    for segment, value in _ONWARD_BARE.findall(rest):
        if is_host(segment or value) and not all(map(_is_address, _parts(segment or value))):
            yield _receiver(_as_url(segment or value))
    if _ENCODED_URL.search(rest):
        yield unknown("an address that is encoded in the URL")


def is_remote(uri: str) -> bool:
    """In a scheme of a server's own, such as `memo://today`, no host stands in the host's place."""
    scheme, _, rest = uri.lower().partition(":")
    return bool(_CONNECTS.search(scheme) or not _OWN_NAME.match(rest))


def is_host(text: str) -> bool:
    """Whether a text looks like a host, or a URL without its scheme, and unlike a file's name."""
    if not ("." in text or ":" in text or text.startswith("localhost")):
        return False
    if not (parts := _HOST.fullmatch(text.strip())):
        return False
    host = parts["host"].lower().rstrip(".")
    if host == "localhost" or _IP.fullmatch(host):
        return True
    is_bare = _PLACE_IN_FILE.fullmatch(parts["rest"] or "")
    may_be_file = host.rpartition(".")[2] in _ALSO_EXTENSIONS and is_bare
    return _is_domain(host) and not may_be_file


def unknown(text: str) -> Effect:
    return Effect("send", printable(text, MAX_SHOWN), "unknown")


def host_of(effect: Effect) -> str:
    """Empty if its receiver is neither a host nor an address."""
    return effect.target.rpartition("@")[2] if effect.type in ("host", "address") else ""


def _receiver(url: str) -> Effect:
    try:
        if len(url) <= MAX_LENGTH and not _SEVERAL_URLS.match(url):
            return Effect("send", cel_functions.host(url), "host")
    except ValueError:
        pass
    return unknown(url)


def _as_url(text: str) -> str:
    """Git's `user@host:path` has no port."""
    return "https://" + re.sub(r"^([^/:[]*):(?!\d+(?:/|$))", r"\1/", text.strip().lstrip("/\\"))


def _as_parsed(text: str) -> str:
    """URL parsers drop line breaks and invisible characters, and fold wide ones."""
    return unicodedata.normalize("NFKC", _CONTROL.sub("", text)).strip()


def _words(text: str) -> Iterator[str]:
    return (word[0] for word in _WORD.finditer(text))


def _parts(text: str) -> list[str]:
    return [part.strip() for part in re.split("[,;\n]", text) if part.strip()]


def _is_address(text: str) -> bool:
    if not (found := _MAILBOX.fullmatch(text)):
        return False
    return _is_domain(text.removesuffix(found["comment"] or "").rpartition("@")[2])


def _address(text: str) -> Effect:
    try:
        domain = cel_functions.domain(text := text.removeprefix("mailto:"))
    except ValueError:
        return unknown(text)
    mailbox = text.rpartition("<")[2].partition("@")[0]
    return Effect("send", f"{mailbox}@{domain}", "address")


def _is_domain(name: str) -> bool:
    """The list of suffixes has `co.za`, but no `za`."""
    *before, last = name.strip().rstrip(">.").lower().replace("。", ".").rsplit(".", 2)
    if not any(before):
        return False
    endings = (last, f"{before[-1]}.{last}")
    return last in _UNLISTED_DOMAINS or any(map(_suffixes().is_public, endings))


@cache
def _suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_unknown=False, only_icann=True)
