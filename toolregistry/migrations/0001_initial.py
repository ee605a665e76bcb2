import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("governance", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Server",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64)),
                (
                    "spec",
                    models.JSONField(
                        help_text="Its section of the policy file, without secret values."
                    ),
                ),
                (
                    "sealed",
                    models.TextField(help_text="The same with its variables filled in, encrypted."),
                ),
                (
                    "revision",
                    models.CharField(blank=True, max_length=16, verbose_name="protocol revision"),
                ),
                ("capabilities", models.JSONField(blank=True, default=list)),
                ("read_at", models.DateTimeField(blank=True, null=True, verbose_name="last read")),
                ("error", models.TextField(blank=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="servers",
                        to="governance.tenant",
                    ),
                ),
            ],
            options={
                "ordering": ["tenant__name", "name"],
            },
        ),
        migrations.CreateModel(
            name="Pin",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("tool", "Tool"),
                            ("prompt", "Prompt"),
                            ("instructions", "Instructions"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "name",
                    models.TextField(
                        help_text="Escaped for display; the definition has the real one."
                    ),
                ),
                (
                    "position",
                    models.IntegerField(default=0, help_text="Its place in the server's list."),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pinned", "Pinned"),
                            ("waiting", "Waiting"),
                            ("changed", "Changed"),
                            ("rejected", "Rejected"),
                            ("invalid", "Invalid"),
                            ("removed", "Removed"),
                        ],
                        default="waiting",
                        max_length=16,
                    ),
                ),
                ("approved_by", models.CharField(blank=True, max_length=200)),
                (
                    "vouched",
                    models.BooleanField(
                        default=False,
                        help_text="A person approved the whole definition, so its hints count.",
                    ),
                ),
                (
                    "effect",
                    models.CharField(
                        blank=True,
                        choices=[("reads", "Reads"), ("mutates", "Mutates")],
                        help_text="The reviewer's word, over the hints.",
                        max_length=16,
                    ),
                ),
                (
                    "server",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pins",
                        to="toolregistry.server",
                    ),
                ),
            ],
            options={
                "verbose_name": "tool",
                "ordering": ["server", "position", "id"],
            },
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("hash", models.CharField(db_index=True, max_length=64)),
                ("text", models.TextField()),
                ("claims_read_only", models.BooleanField(default=False)),
                ("problem", models.TextField(blank=True, help_text="Why it cannot be served.")),
                ("warnings", models.JSONField(blank=True, default=list)),
                ("rejected", models.BooleanField(default=False)),
                ("first_seen", models.DateTimeField(auto_now_add=True)),
                (
                    "pin",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="toolregistry.pin",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.AddField(
            model_name="pin",
            name="approved",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="+",
                to="toolregistry.version",
            ),
        ),
        migrations.AddField(
            model_name="pin",
            name="current",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="+",
                to="toolregistry.version",
            ),
        ),
        migrations.AddConstraint(
            model_name="server",
            constraint=models.UniqueConstraint(fields=("tenant", "name"), name="one_server"),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(fields=("pin", "hash"), name="one_version"),
        ),
        migrations.AddConstraint(
            model_name="pin",
            constraint=models.UniqueConstraint(fields=("server", "kind", "name"), name="one_pin"),
        ),
    ]
