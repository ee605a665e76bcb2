"""Where a path leads on this host, and whether writing there can do more than change a file."""

import posixpath
import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from governance import system
from governance.effects.effect import Effect, Harm
from governance.effects.filesystem import ON_THIS_HOST, Files
from governance.effects.windows_files import WindowsFiles
from governance.policy.schema import ServerSpec
from governance.text import vocabulary

LONGEST_PATH = 4096
ELSEWHERE = vocabulary("docker kubectl podman ssh wsl")
"""Commands whose server sees other files than this host's."""

_HERE = WindowsFiles(ON_THIS_HOST) if system.WINDOWS else ON_THIS_HOST
_HARMLESS_DOTFILES = vocabulary("""
    . .. .dockerignore .editorconfig .env.example .env.sample .env.template .gitignore .gitkeep
    .npmignore .prettierignore
""")
_PROTECTED_NAME = re.compile(
    r"""
    \..*                                                   # .git, .github, .ssh, .mcp.json, .zshrc
    | (agents?|claude|gemini|qwen)(\.\w+)?\.md | skill\.md # what agents take as instructions
    | (.*[._-])?mcp(config|servers|settings)?([._-].*)?\.(jsonc?|toml|ya?ml)
    | (opencode|claude_desktop_config)\.jsonc?
    | doorward\.(ya?ml|env|lock\.json) | .*\.code-workspace
    | jenkinsfile.* | (appveyor|buildspec|cloudbuild|lefthook|.*-pipelines?)\.ya?ml
    | (pre|post)-(commit|push|merge|checkout|rebase|receive) | (prepare-)?commit-msg
    | node_modules | venv | (site|dist)-packages | .*\.pth | (site|user)customize\.py
    | authorized_keys2? | crontabs? | launch(agents|daemons) | application\ support | appdata
    | config\.fish | .*profile\.ps1
    | .*~\d+(\.\w*)?                                       # Windows' short name, for any of these
    """,
    re.VERBOSE | re.DOTALL,
)
_MAKES_A_REPOSITORY = vocabulary("commondir head")
"""As files. A folder of such a name does nothing."""
_SYSTEM = re.compile(
    r"/+(?!run/media/|usr/(home|src|local/src)/)"
    r"(private/)?(s?bin|boot|dev|etc|lib\w*|proc|run|sys|usr|var/spool)(/|$)"
    r"|(/*\?)?/?[a-z]:/+(windows|programdata|program files[^/]*)[. ]*(/|$)"
)
_ONE_PLAIN_NAME = re.compile(r"[\w@.+-]*\w", re.ASCII)
"""It has no other spelling than by case."""
_AMBIGUOUS = re.compile(
    r"""[\x00-\x1f\\]|%[0-9A-Fa-f]{2}|^[\s\ufeff"'$]|[\s\ufeff"']$|^[A-Za-z][\w+.-]*:"""
)
"""Servers differ in whether they decode, trim or expand these."""


def is_protected(path: str) -> bool:
    """Whether its name says that it runs code or changes an agent's settings, however spelled."""
    if _ONE_PLAIN_NAME.fullmatch(path):  # as each address or version in a table is
        name = path.lower()
        is_listed = name not in _HARMLESS_DOTFILES and _PROTECTED_NAME.fullmatch(name)
        return bool(is_listed) or name in _MAKES_A_REPOSITORY
    plain = unicodedata.normalize("NFKC", unquote(unquote(path))).casefold().replace("\\", "/")
    plain = "".join(filter(str.isprintable, plain)).strip(" \"'").removeprefix("file://")
    steps = [_as_windows_reads(step) for step in plain.split("/")]
    if any(map(_PROTECTED_NAME.fullmatch, set(steps) - _HARMLESS_DOTFILES)):
        return True
    last = posixpath.normpath("/".join(steps)).rpartition("/")[2]
    return last in _MAKES_A_REPOSITORY or bool(_SYSTEM.match(posixpath.normpath(plain)))


def _as_windows_reads(name: str) -> str:
    """Without a stream, or dots and spaces at its end."""
    name = name.strip().partition(":")[0]
    return name.rstrip(". ") or name


class Disk:
    """A host's files, as one server names them."""

    def __init__(self, spec: ServerSpec, files: Files = _HERE) -> None:
        self._spec, self.files = spec, files

    def meanings(self, path: str) -> set[PurePosixPath]:
        """Each place that it may lead to. Some servers resolve `..` before links, some after."""
        spelled = self._expanded(path)
        whole = [spelled] if spelled.is_absolute() else [start / spelled for start in self._starts]
        return {
            self._real(each) for joined in whole for each in (joined, posixpath.normpath(joined))
        }

    def place_of(self, path: str) -> PurePosixPath | None:
        """Where it leads, if that is certain."""
        path = self.files.spelled(path)
        is_anothers_home = path.startswith("~") and not path.startswith("~/")
        if is_anothers_home or _AMBIGUOUS.search(path) or self.files.is_ambiguous(path):
            return None
        return meanings.pop() if len(meanings := self.meanings(path)) == 1 else None

    def has_start_of(self, path: str) -> bool:
        """Whether its first name exists, or may be stepped out of."""
        first = self._expanded(path.strip(" \"'").removeprefix("file://")).parts[:1]
        return ".." in path or any(self.files.exists(str(s.joinpath(*first))) for s in self._starts)

    def leads_to_protected(self, path: str) -> bool:
        """Also where the protected name is a link, and this path is what it points to."""
        return any(
            is_protected(str(place))
            or self.files.has_other_names(str(place))
            or any(map(place.is_relative_to, self._behind_protected_links(place)))
            for place in self.meanings(path.strip(" \"'").removeprefix("file://"))
        )

    def project_of(self, place: PurePosixPath) -> PurePosixPath | None:
        """Its repository, else the folder that the server was given, else its own folder."""
        around = [f for f in (place, *place.parents) if self._is_folder(f)]
        around = [f for f in around if len(f.parts) > 2 and not self._home.is_relative_to(f)]
        repositories = (folder for folder in around if self.files.exists(f"{folder}/.git"))
        given = (folder for folder in around if folder in self._given)
        return next(repositories, None) or next(given, None) or next(iter(around), None)

    def _behind_protected_links(self, place: PurePosixPath) -> Iterator[PurePosixPath]:
        project = self.project_of(place)
        folders = [project, project / ".git", project / ".git/hooks"] if project else []
        for folder in (*folders, self._home, self._home / ".config"):
            yield from map(self._real, filter(is_protected, self.files.links_in(str(folder))))

    def _real(self, path: str | PurePosixPath) -> PurePosixPath:
        return PurePosixPath(self.files.real(str(path)))

    def _is_folder(self, path: PurePosixPath) -> bool:
        return self.files.is_folder(str(path))

    def _expanded(self, path: str) -> PurePosixPath:
        path = self.files.spelled(path.partition("\0")[0][:LONGEST_PATH])
        return self._home / path[2:].lstrip("/") if path.startswith("~/") else PurePosixPath(path)

    @cached_property
    def _home(self) -> PurePosixPath:
        return self._real(self._spec.env.get("HOME") or str(Path.home()))

    @cached_property
    def _given(self) -> set[PurePosixPath]:
        """The folders among its arguments."""
        named = (self._expanded(arg.rpartition("=")[2]) for arg in self._spec.args if arg)
        return set(filter(self._is_folder, (self._real(self._cwd / folder) for folder in named)))

    @property
    def _starts(self) -> set[PurePosixPath]:
        """Where a relative path may start. Of a server that Doorward did not start, anywhere."""
        return (
            {self._cwd, *self._given}
            if self._spec.command
            else {self._cwd, self._home, PurePosixPath("/")}
        )

    @property
    def _cwd(self) -> PurePosixPath:
        return self._real(self._spec.cwd or ".")


def effect_on(path: str, harm: Harm, disk: Disk | None, *, declared: bool) -> Effect:
    """A path that was only guessed to be one is never `local`, so no folder's grant covers it."""
    if len(path) > LONGEST_PATH:
        return Effect(
            "write" if harm else "read", path[:LONGEST_PATH], "path", harm and Harm.UNBOUNDED
        )
    place = disk.place_of(path) if disk and declared else None
    if harm and (is_protected(path) or (disk and disk.leads_to_protected(path))):
        harm = Harm.UNBOUNDED
    return Effect("write" if harm else "read", str(place or path), "path", harm, local=bool(place))


def disk_of(spec: ServerSpec, is_on_this_host: bool) -> Disk | None:
    is_elsewhere = spec.command and _program(spec.command) in ELSEWHERE
    return Disk(spec) if is_on_this_host and not is_elsewhere else None


def _program(command: str) -> str:
    return command.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")
