import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0007_self_confirmation"),
    ]

    operations = [
        migrations.AddField(
            model_name="approval",
            name="method",
            field=models.CharField(default="tools/call", max_length=32),
        ),
        migrations.AddField(
            model_name="approval",
            name="needs_person",
            field=models.BooleanField(default=False, help_text="No grant covers such a call."),
        ),
        migrations.AddField(
            model_name="approval",
            name="sealed_origins",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.CreateModel(
            name="Sighting",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.TextField()),
                ("untrusted", models.BooleanField()),
                ("seen_at", models.DateTimeField(db_index=True)),
                ("digests", models.BinaryField()),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sightings",
                        to="governance.agent",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Mark",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "session",
                    models.TextField(blank=True, help_text="Empty: it counts in all its sessions."),
                ),
                ("label", models.CharField(max_length=16)),
                ("source", models.TextField(help_text="What it read first.")),
                ("set_at", models.DateTimeField()),
                (
                    "active_at",
                    models.DateTimeField(db_index=True, help_text="The agent's latest call."),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="marks",
                        to="governance.agent",
                    ),
                ),
            ],
            options={
                "ordering": ["set_at"],
                "constraints": [
                    models.UniqueConstraint(fields=("agent", "session", "label"), name="one_mark")
                ],
            },
        ),
    ]
