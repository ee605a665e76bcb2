"""What has been spent."""

from django.db import models


class Counter(models.Model):
    """The usage of one agent or tenant in one session, hour, day or month."""

    key = models.TextField(primary_key=True)
    requests = models.BigIntegerField()
    tokens = models.BigIntegerField()
    expires = models.BigIntegerField(help_text="Unix time after which the row may be deleted.")

    def __str__(self) -> str:
        return self.key
