import asyncio
from types import SimpleNamespace
from unittest.mock import Mock
from uuid import uuid4

import pytest

from governance.approvals import lifecycle
from proxy.approvals import holding


@pytest.fixture
def store(monkeypatch):
    store = SimpleNamespace(vote=1, roll_calls=[])
    monkeypatch.setattr(lifecycle, "last_vote", lambda: store.vote)
    monkeypatch.setattr(lifecycle, "settled", lambda ids: store.roll_calls.append(ids) or [])
    return store


async def test_the_waiting_are_looked_up_only_after_a_vote_or_an_arrival(store, monkeypatch):
    monkeypatch.setattr(holding, "ROLL_CALL_SECONDS", 3600)
    room, first, second = holding.WaitingRoom(None), uuid4(), uuid4()

    async def roll_calls():
        store.roll_calls.clear()
        for _ in range(3):
            await room._look()
        return store.roll_calls

    with room._seat(first, "a client"):
        assert await roll_calls() == [[first]]
        assert await roll_calls() == []
        store.vote += 1
        assert await roll_calls() == [[first]]
        with room._seat(second, "another"):
            assert await roll_calls() == [[first, second]]


async def test_a_held_call_reports_rising_progress_until_the_room_closes(monkeypatch):
    monkeypatch.setattr(holding, "PROGRESS_SECONDS", 0.02)
    room, told = holding.WaitingRoom(None), asyncio.Queue()
    client = Mock(wants_progress=True, notify=lambda _, params: told.put_nowait(params))
    call = Mock(client=client, progress_floor=0, approval_terms=Mock(hold_seconds=3600))
    waiting = asyncio.create_task(room._wait(call, uuid4()))
    progress = [(await told.get())["progress"] for _ in range(3)]
    assert 0 < progress[0] < progress[1] < progress[2]
    room.close()
    assert await waiting is None
    assert not any(room._progress._groups)
