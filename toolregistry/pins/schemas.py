"""Checking arguments against a tool's schema, which is hostile input itself."""

import re
from collections.abc import Container, Iterable, Iterator
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple

import jsonschema_rs

from governance import jsontext
from governance.detect import markers
from governance.jsontext import Exact, Json, Object, Path
from governance.limit_settings import LIMITS
from governance.text import printable
from toolregistry.pins import fanout, leniency

MAX_FAULTS = 20
MAX_EXPLAINED_VALUES = 10_000
"""Listing errors costs far more than finding one, so larger arguments get a plain refusal."""
MAX_SKIPPED = 100
MAX_FAN_OUT = 5000
TRIES_TO_CHECK = 2_000_000, 200
TRIES_TO_EXPLAIN = 3000, 20
"""How often subschemas may be tried: so often in all, and so often more for each value."""
TOO_INTRICATE = "they nest too deeply in a schema with so many alternatives; make them flatter"

Place = tuple[str, ...]
"""The steps to a string, then the string. All are text, as the library reads the key "0" as 0."""

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]{1,100})?([eE][+-]?[0-9]{1,3})?")
_STRUCTURES = {"[": "array", "{": "object"}
_OPTIONS: dict[str, Any] = {
    "offline": True,  # no remote or file $ref
    "pattern_options": jsonschema_rs.RegexOptions(),  # linear time
    "validate_formats": False,
    "mask": "the value",  # a message never repeats an argument
}
_FORMATS: dict[str, Any] = {
    "validate_formats": True,
    "formats": {"url": lambda text: markers.START not in text},  # known to the TypeScript SDK
}


class BadSchema(Exception):
    """The schema cannot be used to check anything."""


class _KeysCollide(Exception):
    """Cleaning made two keys one, which would leave a value unchecked."""


class FieldFault(NamedTuple):
    field: str
    message: str


class Misfit(NamedTuple):
    path: Path
    value: Json
    keyword: str
    format: str


class Checker:
    """A schema compiled in its own dialect (2020-12 if it names none that is known)."""

    def __init__(self, schema: Json, formats: bool = False) -> None:
        if not isinstance(schema, dict):
            raise BadSchema("inputSchema is missing or not an object")
        try:
            schema = _for_checker(schema)
        except _KeysCollide as error:
            raise BadSchema(f"inputSchema: {error}") from None
        dangling = leniency.prepare(schema)
        self.warnings = [f"{_where(p)} is not checked: it leads nowhere" for p in dangling[:5]]
        if _fans_out(schema):
            raise BadSchema(f"inputSchema tries one value in over {MAX_FAN_OUT:,} ways")
        self._validator = self._compiled(schema, _OPTIONS | (_FORMATS if formats else {}))
        self._tries = fanout.tries_of(schema)

    def _compiled(self, schema: Object, options: Object) -> jsonschema_rs.Validator:
        for _ in range(MAX_SKIPPED + 1):
            if self.warnings:
                leniency.allow_overlaps(schema)
            try:
                return jsonschema_rs.validator_for(schema, **options)
            except jsonschema_rs.ValidationError as error:
                path, why = tuple(error.instance_path), printable(error.message, 300)
                if not leniency.drop(schema, path):
                    raise BadSchema(f"{_where(path)}: {why}") from None
                why = "it is no linear-time pattern" if path[-1] == "pattern" else why
                self.warnings.append(f"{_where(path)} is not checked: {why}")
            except ValueError as error:
                raise BadSchema(f"inputSchema: {printable(str(error), 300)}") from None
        raise BadSchema(f"inputSchema has over {MAX_SKIPPED} unusable keywords")

    def misfits(self, value: Json) -> list[Misfit]:
        """The innermost parts of a value that do not fit. None, if finding them costs too much."""
        try:
            checked = _for_checker(value)
        except _KeysCollide:
            return []
        if self._tries and self._tries().exceed(checked, *TRIES_TO_EXPLAIN):
            return []
        errors = self._validator.iter_errors(checked)
        return [misfit for error in errors for misfit in _misfits(error, checked)]

    def check(self, arguments: Object, coerce: bool = True) -> tuple[Object, list[FieldFault]]:
        """The arguments after exact coercion, and what is still wrong with them."""
        return self._check(arguments, self._tries() if self._tries else None, coerce)

    def _check(
        self, arguments: Object, tries: fanout.Tries | None, coerce: bool
    ) -> tuple[Object, list[FieldFault]]:
        try:
            checked = arguments if jsontext.is_plain(arguments) else _for_checker(arguments)
        except _KeysCollide as error:
            return arguments, [FieldFault("", str(error))]
        if tries and tries.exceed(checked, *TRIES_TO_CHECK):
            return arguments, [FieldFault("", TOO_INTRICATE)]
        if self._validator.is_valid(checked):
            return arguments, []
        # A string may become a structure of any size, so what is coerced is checked from the top.
        if tries and tries.exceed(checked, *TRIES_TO_EXPLAIN):
            if coerce:
                return self._check(_plainly_coerced(arguments, tries), tries, coerce=False)
            return arguments, [FieldFault("", "they do not fit the schema; flatter ones say where")]
        if any(islice(jsontext.leaves(checked), MAX_EXPLAINED_VALUES, None)):
            reason = f"they do not fit the schema; send at most {MAX_EXPLAINED_VALUES:,} values"
            return arguments, [FieldFault("", f"{reason} to learn where")]
        if coerce and (coerced := dict(_coercions(self._validator.iter_errors(checked)))):
            return self._check(_replaced(arguments, coerced, ()), tries, coerce=False)
        faults = (
            fault for error in self._validator.iter_errors(checked) for fault in _faults(error)
        )
        return arguments, list(islice(faults, MAX_FAULTS))


def _fans_out(schema: Object) -> bool:
    try:
        return fanout.widest(schema) > MAX_FAN_OUT
    except RecursionError:
        return True


def _for_checker(value: Json) -> Json:
    """A copy that the library accepts: no lone surrogates, and plain decimals."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, dict):
        copy = {_for_checker(key): _for_checker(item) for key, item in value.items()}
        if len(copy) != len(value):
            raise _KeysCollide("two keys differ only by an unpaired surrogate")
        return copy
    if isinstance(value, list):
        return [_for_checker(item) for item in value]
    return Decimal(value) if isinstance(value, Exact) else value


def _where(path: Path) -> str:
    return printable(jsontext.dotted(("inputSchema", *path)), 200)


def _branches(error: jsonschema_rs.ValidationError) -> list[list[jsonschema_rs.ValidationError]]:
    branches: list[list[jsonschema_rs.ValidationError]] = error.kind.as_dict().get("context", [])
    return branches


def _coercions(errors: Iterable[jsonschema_rs.ValidationError]) -> Iterator[tuple[Place, Json]]:
    """Strings that spell exactly the kind of value which the schema wants in their place."""
    for error in errors:
        if error.kind.name == "type" and isinstance(text := error.instance, str):
            value = _spelled(text, error.kind.as_dict()["types"])
            if value is not text:
                yield (*map(str, error.instance_path), text), value
        # Of a union's branches, follow one that coercion alone would satisfy, else the nearest.
        options = [(list(_coercions(branch)), branch) for branch in _branches(error)]
        if options := [option for option in options if option[0]]:
            yield from min(options, key=lambda option: len(option[1]) - len(option[0]))[0]


def _plainly_coerced(value: Json, tries: fanout.Tries) -> Json:
    """Without listing errors: each string, where no subschema that may apply names that type."""
    if isinstance(value, dict):
        return {key: _plainly_coerced(item, tries.at(key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_plainly_coerced(item, tries.at(0)) for item in value]
    is_mistyped = isinstance(value, str) and "string" not in tries.types
    return _spelled(value, tries.types) if is_mistyped else value


def _spelled(text: str, wanted: Container[str]) -> Json:
    """The value of a wanted type that a text spells exactly, or else the text."""
    if _STRUCTURES.get(text.lstrip()[:1], "") in wanted:
        return _structure(text)
    if "boolean" in wanted and text in ("true", "false"):
        return text == "true"
    if not (number := _NUMBER.fullmatch(text)):
        return text
    whole = not number[2] and not number[3]
    return jsontext.loads(text) if "number" in wanted or ("integer" in wanted and whole) else text


def _structure(text: str) -> Json:
    """Not if it holds a marker: where that may be restored was settled from the text."""
    try:
        value = jsontext.loads(text, LIMITS.nesting // 2, unique_keys=True)
    except jsontext.BadJson:
        return text
    return text if markers.START in jsontext.dumps(value) else value


def _replaced(value: Json, replacements: dict[Place, Json], path: Place) -> Json:
    if isinstance(value, dict):
        return {k: _replaced(v, replacements, (*path, k)) for k, v in value.items()}
    if isinstance(value, list):
        return [_replaced(v, replacements, (*path, str(i))) for i, v in enumerate(value)]
    return replacements.get((*path, value), value) if isinstance(value, str) else value


def _faults(error: jsonschema_rs.ValidationError) -> Iterator[FieldFault]:
    path, about = tuple(error.instance_path), error.kind.as_dict()
    if error.kind.name == "required":
        yield _fault((*path, about["property"]), "this field is required")
    elif "unexpected" in about and error.kind.name.endswith("Properties"):
        yield from (_fault((*path, name), "no such field") for name in about["unexpected"])
    elif branches := _branches(error):
        # "Not valid under any of the schemas" teaches nothing; the branch of the right type does.
        fitting = [b for b in branches if not any(_is_mistyped(e, path) for e in b)]
        if len(fitting) == 1:
            yield from (fault for cause in fitting[0] for fault in _faults(cause))
        else:
            reasons = (branch[0].message for branch in fitting or branches if branch)
            yield _fault(path, "; or ".join(dict.fromkeys(reasons)) or error.message)
    else:
        yield _fault(path, error.message)


def _misfits(error: jsonschema_rs.ValidationError, value: Json) -> Iterator[Misfit]:
    reported = tuple(error.instance_path)
    if fitting := [b for b in _branches(error) if not any(_is_mistyped(e, reported) for e in b)]:
        for cause in min(fitting, key=len):
            yield from _misfits(cause, value)
        return
    path: Path = ()
    for step in reported:
        key = step if isinstance(value, list) else str(step)
        if isinstance(value, dict) and key not in value:
            break
        path, value = (*path, key), value[key]
    format = error.kind.as_dict()["format"] if error.kind.name == "format" else ""
    yield Misfit(path, value, error.kind.name, format)


def _is_mistyped(error: jsonschema_rs.ValidationError, path: Path) -> bool:
    return error.kind.name == "type" and tuple(error.instance_path) == path


def _fault(path: Path, message: str) -> FieldFault:
    return FieldFault(printable(jsontext.dotted(path), 200), printable(message, 500))
