"""The log's format. Whatever a message or a traceback quotes, no secret or PII is written."""

import logging

from governance.detect import sanitize


class Redacting(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return str(sanitize(super().format(record)))
