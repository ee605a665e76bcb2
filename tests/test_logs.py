import json
import logging
import sys

import pytest

from doorward.logs import JsonLines, Redacting
from tests.credentials import fake


@pytest.mark.promise(7)
def test_a_log_line_holds_no_secret_or_pii_even_in_a_traceback():
    try:
        raise ValueError(fake("stripe"))
    except ValueError:
        record = logging.makeLogRecord({"msg": "robin@example.com", "exc_info": sys.exc_info()})
    line = Redacting().format(record)
    assert line.startswith("[REDACTED:EMAIL]\nTraceback")
    assert fake("stripe") not in line


@pytest.mark.promise(7)
def test_a_json_line_is_one_redacted_object_whatever_it_quotes():
    try:
        raise ValueError(f"\n{fake('stripe')}")
    except ValueError:
        given = {"msg": 'robin@example.com\n"\ud83d', "exc_info": sys.exc_info()}
    record = logging.makeLogRecord(given | {"call": {"call_id": "4" * 32}})
    (line,) = JsonLines().format(record).encode().splitlines()
    read = json.loads(line)
    assert (read["message"], read["call_id"]) == ('[REDACTED:EMAIL]\n"\ud83d', "4" * 32)
    assert read["exception"].startswith("Traceback")
    assert fake("stripe") not in read["exception"]
