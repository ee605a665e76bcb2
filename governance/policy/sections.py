"""What every part of the policy file's schema is made of."""

import re
import unicodedata
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator

from governance.jsontext import Json, Object, map_leaves


def listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def whole(leaf: Json) -> Json:
    return int(leaf) if isinstance(leaf, float) and leaf.is_integer() else leaf


def valid_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9-]{1,64}", name):
        raise ValueError("a name is 1 to 64 lower-case letters, digits and hyphens")
    return name


def as_username(name: str) -> str:
    """As Django stores one: "ë" is a single character, however an editor saved it."""
    return unicodedata.normalize("NFKC", name)


def _scope(scope: str) -> str:
    if not re.fullmatch(r"[!#-\[\]-~]+", scope):
        raise ValueError("a scope has no spaces or quotes, and several go in a list: [read, write]")
    return scope


Scope = Annotated[str, AfterValidator(_scope)]
Name = Annotated[str, AfterValidator(valid_name)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return {} if data is None else data
        return {k: v for k, v in data.items() if v is not None or k not in cls.model_fields}

    def as_written(self) -> Object:
        """The keys that differ from their defaults, which is what is stored and exported."""
        written: Object = map_leaves(self.model_dump(mode="json", exclude_defaults=True), whole)
        return written
