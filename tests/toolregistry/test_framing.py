from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toolregistry.wire.framing import EventReader, LineReader, Oversized

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)

BOM = b"\xef\xbb\xbf"
PIECES = [
    b"data:",
    b"data: a\n",
    b"event: e",
    b"id: 1",
    b":",
    b"\n",
    b"\r",
    b"\r\n",
    b"\xc3\xa9",
    BOM,
]
streams = st.lists(st.sampled_from(PIECES), max_size=25).map(b"".join)
cuts = st.lists(st.integers(0, 80))


def read(reader, data, cuts=()):
    edges = pairwise([0, *sorted(cuts), None])
    return [message for start, end in edges for message in reader.feed(data[start:end])]


@seeded
@given(streams, cuts)
def test_lines_are_the_same_however_the_bytes_are_split(data, cuts):
    assert read(LineReader(1000), data, cuts) == data.split(b"\n")[:-1]


@seeded
@given(streams, cuts)
def test_events_are_the_same_however_the_bytes_are_split(data, cuts):
    whole, split, bytewise = (EventReader(1000) for _ in range(3))
    assert read(whole, data) == read(split, data, cuts) == read(bytewise, data, range(len(data)))
    assert whole.last_id == split.last_id == bytewise.last_id


@pytest.mark.parametrize("end", [b"\n", b"\r", b"\r\n"])
def test_events_follow_the_standard(end):
    data = b"data: a\ndata:  b\n\n: hi\n\nevent: e\nretry: 20\ndata\n\ndata:c\n\ndata: cut"
    reader = EventReader(100)
    found = read(reader, BOM + data.replace(b"\n", end))
    assert found == [("message", b"a\n b"), ("e", b""), ("message", b"c")]
    assert reader.retry_ms == 20


def test_an_event_cut_off_halfway_is_not_counted_as_seen():
    reader = EventReader(100)
    read(reader, b"id: 1\ndata: a\n\nid: 2\ndata: b")
    assert reader.last_id == "1"


@pytest.mark.parametrize("cuts", [(), range(40)])
@pytest.mark.parametrize(
    ("reader", "fits", "too_long"),
    [
        (LineReader, b"12345\n", b"123456\n"),
        (LineReader, b"12345\n", b"123456"),
        (EventReader, b"data: 12345\n\n", b"data: 123456"),
        (EventReader, b"data: 12\ndata: 45\n\n", b"data: 12\ndata: 456\n"),
    ],
)
def test_the_limit_is_per_message(reader, fits, too_long, cuts):
    assert len(read(reader(5), fits * 2, cuts)) == 2
    with pytest.raises(Oversized):
        read(reader(5), too_long, cuts)
