import re

from django.apps.registry import Apps
from django.db import migrations, models


def infer_identifiers(apps: Apps, schema_editor: object) -> None:
    """What an account itself shows, until its next token or sign-in says more."""
    for user in apps.get_model("governance", "User").objects.exclude(subject=""):
        names = [re.sub(r"-([0-9a-f]{6}|[0-9a-f]{64})$", "", user.username)]
        if user.last_login or user.memberships.exists():
            unique = {"id_token.sub": user.subject}
            user.identifiers = {"sign_in": {"names": names, "unique": unique}}
        else:
            user.identifiers = {"token": {"names": names}}
        user.save(update_fields=["identifiers"])


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0009_identity"),
    ]

    operations = [
        migrations.AddField(
            model_name="user",
            name="groups_withheld",
            field=models.BooleanField(
                default=False, help_text="The provider left its groups out of its last sign-in."
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="identifiers",
            field=models.JSONField(
                blank=True, default=dict, help_text="From its last access token and sign-in."
            ),
        ),
        migrations.RunPython(infer_identifiers, migrations.RunPython.noop),
    ]
