"""One thing that a call would do."""

from collections.abc import Iterable
from enum import IntEnum, auto
from operator import attrgetter
from typing import Literal, NamedTuple

from governance.jsontext import Object

Kind = Literal["read", "write", "send", "run"]
TargetType = Literal["server", "path", "table", "host", "address", "command", "unknown"]


MAX_EFFECTS = 250
"""Of one call. Any more count as one send to an unknown receiver."""


class Harm(IntEnum):
    """In rising order. A call with any harm needs consent."""

    NONE = 0
    UNCERTAIN = auto()
    """It looks like a read, but only to a guess."""
    INSERT = auto()
    CREATE = auto()
    """A new table, index or column."""
    CHANGE = auto()
    DELETE = auto()
    EVERY_ROW = auto()
    """An UPDATE or DELETE with no WHERE."""
    DESTROY = auto()
    UNBOUNDED = auto()
    """A statement that was not understood, or a write to a protected path. No grant covers it."""


class Effect(NamedTuple):
    kind: Kind
    target: str = ""
    """Empty for a statement that names no table, until the server's name is put in."""
    type: TargetType = "server"
    harm: Harm = Harm.NONE
    verb: str = ""
    """Of an SQL statement, such as `DROP TABLE`. `SQL` for one that was not understood."""
    local: bool = False
    """Whether it is known to be a path on this host, with every link in it followed."""
    folder: str = ""
    """Where a command runs, if that is known."""

    @property
    def deletes(self) -> bool:
        return self.harm == Harm.DELETE

    def as_json(self) -> Object:
        """As a rule sees it."""
        return self._asdict() | {"harm": self.harm.name.lower()}

    def as_recorded(self) -> Object:
        """Without what goes without saying."""
        said: Object = {"kind": self.kind, "target": self.target, "type": self.type}
        if self.harm or self.verb or self.local:
            said |= {key: value for key, value in self.as_json().items() if getattr(self, key)}
        return said

    @classmethod
    def of(cls, stored: Object) -> "Effect":
        return cls(**stored)._replace(harm=Harm[stored.get("harm", "none").upper()])


Effects = tuple[Effect, ...]
COMMAND = Effect("run", harm=Harm.DESTROY)
PLAIN_READ = Effect("read")
TOO_MANY = Effect("send", "more receivers than Doorward reads", "unknown")
TOO_MANY_URLS = Effect("send", "more URLs than Doorward reads", "unknown")
_harm_of = attrgetter("harm")


def mutates(effects: Iterable[Effect]) -> bool:
    return any(map(_harm_of, effects))
