"""Checking a chain, in the database or in an exported file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from governance import jsontext
from governance.audit import checkpoints, records
from governance.audit.checkpoints import SignedHead
from governance.errors import Problem
from governance.jsontext import Json, Object
from governance.models import ChainHead, Checkpoint, Record

Watch = Callable[[Iterable[Object]], Iterable[Object]]
"""Passes the records through, to draw a progress bar."""


class Broken(Exception):
    """The chain does not verify. The message names the first bad record."""


@dataclass(frozen=True)
class Verified:
    tenant: str
    count: int
    seq: int
    hash: str


def verify_stored(
    tenant: str, checkpoint: SignedHead | None = None, watch: Watch = iter
) -> Verified:
    """Check a tenant's records against each other, its head, and every checkpoint at hand."""
    kept = [_kept(stored) for stored in Checkpoint.objects.filter(tenant=tenant)]
    heads = [*kept, checkpoint] if checkpoint else kept
    for signed in heads:
        if signed.public_key != checkpoints.public_key():
            raise Broken(f"the checkpoint at record {signed.seq} was signed by another key")
    head = ChainHead.objects.filter(tenant=tenant).first()
    verified = _verify(watch(records.stream(Record.objects.filter(tenant=tenant))), heads, tenant)
    if head and verified.seq < head.seq:
        raise Broken(f"record {verified.seq + 1} is missing: the chain's head is at {head.seq}")
    if head and verified.seq == head.seq and verified.hash != head.hash:
        raise Broken(f"record {head.seq} was replaced: it is not the chain's head")
    # Read again, as the gateway may have appended meanwhile.
    end = ChainHead.objects.filter(tenant=tenant).values_list("seq", flat=True).first() or 0
    if verified.seq > end:
        raise Broken(f"record {end + 1} was inserted: the chain's head is at {end}")
    return verified


def _kept(stored: Checkpoint) -> SignedHead:
    try:
        return SignedHead.parse(stored.text)
    except Problem:
        raise Broken(f"the checkpoint at record {stored.seq} is damaged") from None


def verify_lines(lines: Iterable[bytes], checkpoint: SignedHead | None = None) -> Verified:
    """Check a JSON Lines export."""
    return _verify(_parse(lines), [checkpoint] if checkpoint else [], None)


def _parse(lines: Iterable[bytes]) -> Iterator[Object]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record: Json = jsontext.loads(line, records.MAX_DEPTH, unique_keys=True)
        except jsontext.BadJson as error:
            raise Broken(f"line {number} is not a record: {error}") from None
        if not isinstance(record, dict) or not {"seq", "tenant", "prev", "hash"} <= record.keys():
            raise Broken(f"line {number} is not a record")
        yield record


def _verify(chain: Iterable[Object], heads: Sequence[SignedHead], tenant: str | None) -> Verified:
    signed_at: dict[int, set[str]] = {}
    for head in heads:
        if not head.signature_holds():
            raise Broken(f"the checkpoint at record {head.seq} does not match its signature")
        signed_at.setdefault(head.seq, set()).add(head.hash)

    count, seq, prev = 0, 0, records.GENESIS
    for record in chain:
        count, seq = count + 1, seq + 1
        tenant = tenant or str(record["tenant"])
        claimed = record.pop("hash")
        if record["seq"] != seq:
            raise Broken(f"record {seq} is missing or out of order: {record['seq']!r} is there")
        if not _hashes_to(record, claimed):
            raise Broken(f"record {seq} was altered: it does not match its hash")
        if record["prev"] != prev:
            raise Broken(f"record {seq} does not follow record {seq - 1}: one was replaced")
        if seq in signed_at:
            _match_checkpoint(heads, tenant)
            if signed_at[seq] != {claimed}:
                raise Broken(
                    f"record {seq} differs from the checkpoint: "
                    "the chain was rewritten at or before it"
                )
        prev = claimed

    _match_checkpoint(heads, tenant)
    if signed_at and max(signed_at) > seq:
        raise Broken(f"record {seq + 1} is missing: a checkpoint covers up to {max(signed_at)}")
    return Verified(tenant or "", count, seq, prev)


def _hashes_to(record: Object, claimed: Json) -> bool:
    try:
        return bool(records.hash_of(record) == claimed)
    except (TypeError, ValueError):  # a column that holds bytes, or an infinite number
        return False


def _match_checkpoint(heads: Sequence[SignedHead], tenant: str | None) -> None:
    if tenant and heads[-1:] and heads[-1].tenant != tenant:
        raise Broken(f"the checkpoint is for {heads[-1].tenant!r}, not {tenant!r}")
