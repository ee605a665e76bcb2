"""The audit trail. It holds names as values, so nothing that is deleted takes records with it."""

from django.db import models


class Record(models.Model):
    """One link of a tenant's chain. Every column but `id` is covered by `hash`.

    Triggers refuse UPDATE and DELETE. JSON is kept as ASCII text, which no database rewrites.
    """

    tenant = models.CharField(max_length=64)
    seq = models.BigIntegerField()
    ts = models.DateTimeField("time")
    event = models.CharField(max_length=32)
    actor = models.TextField(blank=True)
    agent = models.CharField(max_length=64, blank=True)
    session = models.TextField(blank=True)
    call_id = models.CharField(max_length=32, blank=True)
    method = models.TextField(blank=True)
    tool = models.TextField(blank=True)
    decision = models.CharField(max_length=16, blank=True)
    outcome = models.CharField(max_length=16, blank=True)
    guard = models.CharField(max_length=32, blank=True)
    code = models.CharField(max_length=32, blank=True)
    args = models.TextField(blank=True)
    findings = models.TextField(blank=True)
    approval = models.TextField(blank=True)
    details = models.TextField(blank=True)
    policy_revision = models.BigIntegerField(null=True, blank=True)
    duration_ms = models.FloatField(null=True, blank=True)
    prev = models.CharField(max_length=64)
    hash = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "seq"], name="one_record")]

    def __str__(self) -> str:
        return f"{self.tenant} #{self.seq}"


class ChainHead(models.Model):
    """The last record of a chain. Appending locks this row."""

    tenant = models.CharField(primary_key=True, max_length=64)
    seq = models.BigIntegerField()
    hash = models.CharField(max_length=64)

    def __str__(self) -> str:
        return f"{self.tenant} #{self.seq}"


class Checkpoint(models.Model):
    """A signed head, as `audit checkpoint` prints it."""

    tenant = models.CharField(max_length=64, db_index=True)
    seq = models.BigIntegerField()
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.tenant} #{self.seq}"


class Intent(models.Model):
    """A write that was forwarded and has no outcome yet. A crash leaves it behind."""

    call_id = models.CharField(primary_key=True, max_length=32)
    entry = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.call_id
