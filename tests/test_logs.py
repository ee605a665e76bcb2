import logging
import sys

import pytest

from doorward.logs import Redacting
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
