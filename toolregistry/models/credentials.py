"""What Doorward shows a server beyond the server's own settings."""

from django.db import models
from django.utils import timezone

from governance.models import Agent
from toolregistry.models.servers import Server


class Credential(models.Model):
    """One agent's own headers, environment or OAuth client, laid over a server's."""

    server = models.ForeignKey(Server, models.CASCADE, related_name="credentials")
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="credentials")
    spec = models.JSONField(help_text="Its section of the policy file, without secret values.")
    sealed = models.TextField(help_text="The same with its variables filled in, encrypted.")

    class Meta:
        ordering = ["server__name"]
        constraints = [models.UniqueConstraint(fields=["server", "agent"], name="one_credential")]

    def __str__(self) -> str:
        return f"{self.agent} at {self.server.name}"


class Login(models.Model):
    """OAuth tokens for a server: its own, or one agent's. Signing in again makes a new row."""

    server = models.ForeignKey(Server, models.CASCADE, related_name="logins")
    agent = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="logins")
    sealed = models.TextField(help_text="Its provider, client and tokens, encrypted.")
    made_by = models.CharField(max_length=200)
    made_at = models.DateTimeField(auto_now_add=True)
    scopes = models.TextField(blank=True, help_text="Those that the provider gave.")
    ends_at = models.DateTimeField(null=True, help_text="Set if its token cannot be refreshed.")
    error = models.TextField(blank=True, help_text="Why the last refresh failed.")

    # Whoever raises `turn` may refresh. Nobody else tries before `busy_until`.
    turn = models.BigIntegerField(default=0)
    busy_until = models.DateTimeField(null=True)
    refreshing = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["server", "agent"], name="one_login_of_agent"),
            models.UniqueConstraint(
                fields=["server"], condition=models.Q(agent=None), name="one_login_of_server"
            ),
        ]

    def __str__(self) -> str:
        return str(self.server) + (f" for {self.agent.name}" if self.agent else "")

    @property
    def lapsed(self) -> bool:
        return self.ends_at is not None and self.ends_at <= timezone.now()

    @property
    def status(self) -> str:
        return "lapsed" if self.lapsed else "failing" if self.error else "active"
