"""The `details` of a call's record. What is empty is left out."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from governance.jsontext import Object


class CallDetails(NamedTuple):
    verdicts: Mapping[str, str] | None = None
    """By guard, for those that judged the call. Older records have none."""
    would: Sequence[Mapping[str, str]] = ()
    """The `guard` and `code` of each refusal that `monitor` did not enforce."""
    via: str = ""
    rule: str = ""
    rule_failed: bool = False
    marks: Mapping[str, str] | None = None
    read: Sequence[str] = ()
    warned: bool = False
    listed: Sequence[str] = ()
    masked: Mapping[str, int] | None = None
    restored: int = 0
    questions: Sequence[str] = ()
    dropped: int = 0
    restarted: Mapping[str, str] | None = None
    answer_tokens: int = 0

    @classmethod
    def of(cls, stored: Object) -> "CallDetails":
        return cls(**{name: stored[name] for name in cls._fields if name in stored})

    def as_json(self) -> Object:
        return {name: value for name, value in zip(self._fields, self, strict=True) if value}
