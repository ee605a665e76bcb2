import asyncio
import random

from toolregistry.wire.corking import HELD_BYTES, corked


class Socket(asyncio.Transport):
    def __init__(self):
        self.writes, self.closed = [], False

    def write(self, data):
        assert not self.closed
        self.writes.append(data)

    def close(self):
        self.closed = True

    abort = close

    def is_closing(self):
        return self.closed


async def test_what_one_turn_writes_leaves_in_one_piece():
    transport = corked(socket := Socket())
    transport.write(b"head")
    transport.write(b"body")
    await asyncio.sleep(0)
    assert socket.writes == [b"headbody"]


async def test_each_of_several_transports_gets_its_own_bytes_though_others_fail():
    sockets = [Socket() for _ in range(4)]
    for n, transport in enumerate(map(corked, sockets)):
        transport.write(b"%d" % n)
    sockets[1].abort()
    sockets[2].writes = None  # so that writing raises
    await asyncio.sleep(0)
    assert [socket.writes for socket in sockets] == [[b"0"], [], None, [b"3"]]
    assert [socket.closed for socket in sockets] == [False, True, True, False]


async def test_bytes_keep_their_order_and_few_are_held_back():
    chance, sent = random.Random(7), b""
    transport = corked(socket := Socket())
    for _ in range(60):
        transport.write(data := chance.randbytes(chance.choice([0, 9, 30_000, 70_000])))
        sent += data
        assert len(sent) - sum(map(len, socket.writes)) <= HELD_BYTES
        if chance.random() < 0.3:
            await asyncio.sleep(0)
    transport.write(b"last")
    transport.close()
    assert b"".join(socket.writes) == sent + b"last"


async def test_nothing_is_sent_after_an_abort():
    transport = corked(socket := Socket())
    transport.write(b"a cancelled call")
    transport.abort()
    await asyncio.sleep(0)
    assert socket.writes == []
