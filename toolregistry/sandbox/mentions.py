"""Whether a text names a path in Doorward's home.

It is for a server that nothing confines, and finds what is spelled out, not what is computed.
"""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote

from governance.policy.schema import ServerSpec
from toolregistry.sandbox import installation
from toolregistry.sandbox.paths import real

LONGEST_PATH = 4096

_BREAKS = r"""\s;&|<>()\[\]`=,:"'@"""
_PLAIN_WORD = re.compile(rf"[^{_BREAKS}]+")
_SHELL_WORD = re.compile(rf"""(?:[^{_BREAKS}\\]|\\.|"[^"\n]*"|'[^'\n]*')+""")
_QUOTING = re.compile(r"""["']|\\(.)""")
_FILE_URI = re.compile(r"(?i)\bfile:(?://[^/\s]*)?([^\s\"'?#]+)")
_USERS_HOME = re.compile(r"(~|\$HOME|\$\{HOME\})(?=/|$)")
_SHORT_OPTION = re.compile(r"^-[A-Za-z]+(?=/)")
_GLOB = re.compile(r"[*?]")


def names_home(texts: Iterable[str], spec: ServerSpec) -> bool:
    home = real(installation.home())
    users_home = spec.env.get("HOME") or os.path.expanduser("~")  # noqa: PTH111
    cwd = real(Path(spec.cwd or "."))
    roots = (real(cwd / _expanded(arg.rpartition("=")[2], users_home)) for arg in spec.args)
    bases = {folder: _entries(folder) for folder in (cwd, *filter(os.path.isdir, roots))}
    words = list(dict.fromkeys(_expanded(w, users_home) for text in texts for w in _words(text)))
    unseen = list(bases)
    for base in unseen:
        for path in _paths(words, base, bases[base]):
            if path.is_relative_to(home) or _may_expand_into(path, home):
                return True
            if path in home.parents and path not in bases:  # as after `cd`, or `git -C`
                bases[path] = _entries(path)
                unseen.append(path)
    return False


def _words(text: str) -> Iterator[str]:
    words = [text, *_PLAIN_WORD.findall(text), *map(unquote, _FILE_URI.findall(text))]
    words += (_QUOTING.sub(r"\1", word) for word in {*_SHELL_WORD.findall(text)})
    for word in {*words}:
        if len(word) < LONGEST_PATH:
            yield _SHORT_OPTION.sub("", word.partition("\0")[0].strip())


def _expanded(word: str, users_home: str) -> str:
    if start := _USERS_HOME.match(word):
        return users_home + word[start.end() :]
    return os.path.expanduser(word) if word.startswith("~") and word.isprintable() else word  # noqa: PTH111


def _paths(words: list[str], base: Path, entries: set[str]) -> Iterator[Path]:
    """Most words of a long text start with no entry of `base`, and cost no system call."""
    for word in words:
        first, slash, _ = word.partition("/")
        if first in entries or ".." in word or (slash and (first in ("", ".") or "*" in first)):
            # Some servers take `..` as written, before they follow links.
            for spelling in {word, os.path.normpath(word)}:
                try:
                    yield real(base / spelling)
                except UnicodeError:  # No file has such a name.
                    continue


def _entries(folder: Path) -> set[str]:
    try:
        return set(os.listdir(folder))  # noqa: PTH208
    except OSError:  # It may still be entered.
        home = real(installation.home())
        return {path.name for path in (home, *home.parents) if path.parent == folder}


def _may_expand_into(path: Path, home: Path) -> bool:
    is_deeper_glob = len(path.parts) > len(home.parts) and _GLOB.search(str(path))
    return bool(is_deeper_glob) and all(map(fnmatchcase, home.parts, path.parts))
