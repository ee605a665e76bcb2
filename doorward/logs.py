"""The log's formats. Whatever a message or a traceback quotes, no secret or PII is written."""

import logging
from datetime import UTC, datetime

from governance import jsontext
from governance.detect import sanitize
from governance.jsontext import Object


class Redacting(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = "".join(f" {name}={value}" for name, value in _fields(record).items())
        line, newline, rest = str(sanitize(super().format(record))).partition("\n")
        return f"{line}{fields}{newline}{rest}"


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: Object = {
            "ts": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "pid": record.process,
            "message": sanitize(record.getMessage()),
            **_fields(record),
        }
        if record.exc_info:
            line["exception"] = sanitize(self.formatException(record.exc_info))
        return jsontext.dumps(line)


def _fields(record: logging.LogRecord) -> Object:
    """Structured fields. They are Doorward's own values, so they are not redacted."""
    return getattr(record, "call", {}) | getattr(record, "fields", {})
