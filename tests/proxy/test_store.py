from contextlib import closing

import pytest
from django.db import OperationalError

from proxy.store.thread import Lane
from proxy.store.writer import StoreUnavailable


def fail():
    raise OperationalError("gone")


async def test_each_outage_is_logged_once(caplog):
    with closing(Lane("test")) as lane:
        for outages in (1, 2):
            for _ in range(3):
                with pytest.raises(StoreUnavailable):
                    await lane.run(fail)
            assert await lane.run(lambda: "back") == "back"
            assert caplog.text.count("the database failed") == outages
