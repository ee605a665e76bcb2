from contextlib import closing

import pytest
from django.db import OperationalError

from proxy.store.thread import DatabaseThread
from proxy.store.writer import StoreUnavailable


def fail():
    raise OperationalError("gone")


async def test_each_outage_is_logged_once(caplog):
    with closing(DatabaseThread("test")) as thread:
        for outages in (1, 2):
            for _ in range(3):
                with pytest.raises(StoreUnavailable):
                    await thread.run(fail)
            assert await thread.run(lambda: "back") == "back"
            assert caplog.text.count("the database failed") == outages
