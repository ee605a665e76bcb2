"""Where a chain stands, and what its last verification found."""

from collections.abc import Iterable
from dataclasses import dataclass

from governance.audit import progress, verify
from governance.jsontext import Object
from governance.models import ChainHead, Checkpoint, Progress
from governance.text import printable


@dataclass(frozen=True)
class Status:
    tenant: str
    first: int
    last: int
    checkpoint: Checkpoint | None
    verification: Progress | None

    @property
    def length(self) -> int:
        return max(0, self.last - self.first + 1)


def key(tenant: str) -> str:
    return f"verify:{tenant}"


def of(tenant: str) -> Status:
    last = ChainHead.objects.filter(tenant=tenant).values_list("seq", flat=True).first() or 0
    checkpoint = Checkpoint.objects.filter(tenant=tenant).last()
    return Status(tenant, verify.first_seq(tenant) or 1, last, checkpoint, progress.of(key(tenant)))


def check(tenant: str, watch: verify.Watch = iter) -> verify.Verified:
    """Verify a chain, and leave its progress and its verdict for the console to show."""

    def followed(chain: Iterable[Object]) -> Iterable[Object]:
        length = of(tenant).length or 1
        numbered = progress.track(key(tenant), enumerate(chain), lambda at: at[0] / length)
        return watch(record for _, record in numbered)

    try:
        found = verify.verify_stored(tenant, watch=followed)
    except verify.Broken as broken:
        verdict = printable(f"The chain of {tenant} is broken: {broken}.", 500)
        progress.end(key(tenant), progress.State.FAILED, verdict)
        raise
    verdict = f"The chain of {tenant} verifies, up to record {found.seq:,}. {found.pruning}"
    progress.end(key(tenant), progress.State.DONE, verdict.strip())
    return found
