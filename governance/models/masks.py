"""What was masked in results, encrypted until it expires."""

import uuid

from django.db import models

from governance.models.agents import Agent
from governance.models.approvals import Approval


class MaskedPlace(models.Model):
    """The values behind the markers that one agent was given for one file or resource."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+")
    key = models.CharField(max_length=64, help_text="A keyed digest of the server and the place.")
    sealed = models.TextField()
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "key"], name="one_masked_place")]

    def __str__(self) -> str:
        return f"values masked for {self.agent}"


class MaskedResult(models.Model):
    """The secrets in the result of one write."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+")
    approval = models.ForeignKey(Approval, models.CASCADE, null=True, related_name="masked_results")
    call_id = models.CharField(max_length=32)
    tool = models.TextField()
    sealed = models.TextField()
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        ordering = ["-expires_at"]

    def __str__(self) -> str:
        return f"result of {self.tool}"
