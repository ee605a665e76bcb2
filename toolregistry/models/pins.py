"""What each server offers, and which version of it someone approved."""

from django.db import models

from governance import jsontext
from governance.effects.tool import Tool
from governance.jsontext import Object
from toolregistry.models.servers import Server
from toolregistry.tools import Review, build_tool


class Pin(models.Model):
    """One tool, prompt or set of instructions. It is served only while its status is `pinned`."""

    class Kind(models.TextChoices):
        TOOL = "tool"
        PROMPT = "prompt"
        INSTRUCTIONS = "instructions"

    class Status(models.TextChoices):
        PINNED = "pinned"
        WAITING = "waiting"
        CHANGED = "changed"
        REJECTED = "rejected"
        INVALID = "invalid"
        REMOVED = "removed"

    class Effect(models.TextChoices):
        READS = "reads"
        MUTATES = "mutates"

    class Basis(models.TextChoices):
        REVIEW = "review"
        FIRST_USE = "first-use"
        LOCKFILE = "lockfile"

    class Lock(models.TextChoices):
        MATCHES = "matches"
        DIFFERS = "differs"
        ABSENT = "absent"

    server = models.ForeignKey(Server, models.CASCADE, related_name="pins")
    kind = models.CharField(max_length=16, choices=Kind)
    name = models.TextField(help_text="Escaped for display; the definition has the real one.")
    position = models.IntegerField(default=0, help_text="Its place in the server's list.")
    status = models.CharField(max_length=16, choices=Status, default=Status.WAITING)
    current = models.ForeignKey("Version", models.RESTRICT, null=True, related_name="+")
    approved = models.ForeignKey("Version", models.RESTRICT, null=True, related_name="+")
    approved_by = models.CharField(max_length=200, blank=True)
    basis = models.CharField(max_length=16, choices=Basis, default=Basis.REVIEW)
    lock = models.CharField(
        max_length=16, choices=Lock, blank=True, help_text="Blank if no lockfile speaks of it."
    )
    lock_is_stale = models.BooleanField(
        default=False, db_default=False, help_text="It is yet to be compared with a new lockfile."
    )
    vouched = models.BooleanField(
        default=False, help_text="A person approved the whole definition, so its hints count."
    )
    effect = models.CharField(
        max_length=16, choices=Effect, blank=True, help_text="The reviewer's word, over the hints."
    )
    effects = models.JSONField(null=True, blank=True, help_text="The reviewer's own, if any.")
    profile = models.CharField(
        max_length=64, blank=True, help_text="The server's profile when it was vouched for."
    )

    class Meta:
        ordering = ["server", "position", "id"]
        verbose_name = "tool"
        constraints = [models.UniqueConstraint(fields=["server", "kind", "name"], name="one_pin")]

    def __str__(self) -> str:
        return self.subject

    @property
    def subject(self) -> str:
        return subject_of(self.server.name, self.kind, self.name)

    @property
    def locked_out(self) -> bool:
        return self.lock in (self.Lock.DIFFERS, self.Lock.ABSENT)

    @property
    def offer_is_approved(self) -> bool:
        """Also for a version that is not saved yet, and so has no id."""
        if self.approved_id is None and self.current_id is None:
            return self.approved is self.current
        return self.approved_id == self.current_id

    @property
    def unreviewed(self) -> bool:
        """Whether it waits for a person, or is served though nobody has vouched for all of it."""
        waits = self.status in (self.Status.WAITING, self.Status.CHANGED)
        return waits or (
            self.status == self.Status.PINNED and (not self.vouched or self.new_profile)
        )

    @property
    def new_profile(self) -> bool:
        """Whether its server has a profile that its reviewer was not shown."""
        return self.kind == self.Kind.TOOL and self.server.profile not in ("", self.profile)

    @property
    def review(self) -> Review:
        return Review(self.vouched, self.effect, self.effects, self.profile)

    def review_if_approved(self) -> Review:
        """A reviewer's "mutates" carries over to a new version; all else must be said again."""
        same = self.offer_is_approved
        return Review(
            vouched=True,
            effect=self.effect if same or self.effect == self.Effect.MUTATES else "",
            effects=self.effects if same else None,
            profile=self.server.profile,
        )

    @property
    def tool(self) -> Tool:
        """As it is served; or, while it waits for review, as approving it would leave it."""
        assert self.current
        served = self.status == self.Status.PINNED
        return self.tool_under(self.current, self.review if served else self.review_if_approved())

    def tool_under(self, version: "Version", review: Review) -> Tool:
        definition = version.definition
        return build_tool(
            definition["name"],
            lambda: definition,
            version.claims_read_only,
            review,
            server_spec=self.server.spec,
            server_profile=self.server.profile,
        )


def subject_of(server: str, kind: str, name: str) -> str:
    """The name of a tool, prompt or resource in patterns and records."""
    return f"{server}/{name}" if kind == Pin.Kind.TOOL else f"{server}/{kind}:{name}"


class Version(models.Model):
    """One definition, as a server published it."""

    pin = models.ForeignKey(Pin, models.CASCADE, related_name="versions")
    hash = models.CharField(max_length=64, db_index=True)
    text = models.TextField()
    claims_read_only = models.BooleanField(default=False)
    problem = models.TextField(blank=True, help_text="Why it cannot be served.")
    warnings = models.JSONField(default=list, blank=True)
    findings = models.JSONField(default=list, blank=True, help_text="What the detectors found.")
    detectors = models.CharField(
        max_length=64, blank=True, db_index=True, help_text="Which edition of them looked."
    )
    rejected = models.BooleanField(default=False)
    decided_by = models.CharField(max_length=200, blank=True)
    decided_at = models.DateTimeField(null=True, blank=True)
    first_seen = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["pin", "hash"], name="one_version")]

    def __str__(self) -> str:
        return self.hash[:12]

    @property
    def definition(self) -> Object:
        definition: Object = jsontext.loads(self.text, max_depth=512)
        return definition
