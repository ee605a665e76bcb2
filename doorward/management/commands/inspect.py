import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from doorward.management import base
from governance import jsontext
from governance.detect import Finding, inspect
from governance.detect.base import Place
from governance.errors import Problem
from governance.jsontext import Json, Object
from governance.limits.settings import LIMITS
from toolregistry.pins.checking import FAILING

LISTS = ("tools", "prompts", "resources", "resourceTemplates")
FROM_SERVERS = ("sampling/", "elicitation/", "notifications/progress", "notifications/message")
"""Methods whose parameters are a server's words, like its results."""


class Command(base.Command):
    help = "Run the detectors over JSON Lines of JSON-RPC messages."

    def needs_database(self, options: dict[str, Any]) -> bool:
        return False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="one message a line; - is standard input")
        parser.add_argument("--fail-on", choices=FAILING, help="exit 1 on such a finding")

    def handle(self, file: str, fail_on: str | None, **options: Any) -> None:
        code, empty = 0, True
        for number, line in enumerate(_lines(file), 1):
            if line is not None and not line.strip():
                continue
            empty = False
            try:
                findings = _findings(_message(line))
            except Problem as problem:
                # It keeps its place in the output, with no `findings` to be taken for a clean one.
                self.say(jsontext.dumps({"error": f"line {number}: {problem}"}))
                self.note(f"{file}, line {number}: {problem}")
                code = base.BAD_INPUT
                continue
            self.say(jsontext.dumps({"findings": [finding._asdict() for finding in findings]}))
            if fail_on and any(finding.severity in FAILING[fail_on] for finding in findings):
                code = code or base.CHECK_FAILED
        if empty:
            self.note(f"warning: {file} holds no messages")
        if code:
            sys.exit(code)


def _lines(name: str) -> Iterator[bytes | None]:
    """Each line as it arrives, or None for one that is past the limit."""
    limit = LIMITS.result_bytes
    try:
        with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as stream:
            while line := stream.readline(limit + 1):
                too_long = len(line) > limit and not line.endswith(b"\n")
                yield None if too_long else line
                while too_long and line and not line.endswith(b"\n"):
                    line = stream.readline(limit)
    except OSError as error:
        raise Problem(f"cannot read {name}: {error.strerror}") from None


def _message(line: bytes | None) -> Object:
    if line is None:
        raise Problem(f"the line is longer than {LIMITS.result_bytes:,} bytes")
    try:
        # Of a repeated key only one value would be inspected.
        message = jsontext.loads(line.rstrip(), LIMITS.nesting, unique_keys=True)
    except jsontext.BadJson as error:
        raise Problem(f"not one JSON message: {error}".replace("at line 1, ", "at ")) from None
    if not isinstance(message, dict) or not message.keys() & {"method", "result", "error"}:
        raise Problem('a JSON-RPC message is an object with a "method", a "result" or an "error"')
    return message


def _findings(message: Object) -> list[Finding]:
    parts = _parts(message)
    return [f for value, place, root in parts for f in inspect(value, place, root=root).findings]


def _parts(message: Object) -> Iterator[tuple[Json, Place, str]]:
    """All of a message, divided as the gateway divides it: each definition is judged alone."""
    rest = dict(message)
    if isinstance(result := rest.get("result"), dict):
        rest["result"] = result = dict(result)
        for key in LISTS:
            if isinstance(result.get(key), list):
                for index, entry in enumerate(result.pop(key)):
                    yield entry, "definition", f"result.{key}[{index}]"
        if "instructions" in result:
            yield result.pop("instructions"), "definition", "result.instructions"
    asks = "method" in message and not str(message["method"]).startswith(FROM_SERVERS)
    yield rest, "request" if asks else "result", ""
