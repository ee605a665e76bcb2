import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0008_flow"),
        ("toolregistry", "0003_grants_and_pauses"),
    ]

    operations = [
        migrations.AddField(
            model_name="server",
            name="issuer",
            field=models.TextField(blank=True, help_text="Who first accepted its OAuth client."),
        ),
        migrations.CreateModel(
            name="Credential",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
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
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="credentials",
                        to="governance.agent",
                    ),
                ),
                (
                    "server",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="credentials",
                        to="toolregistry.server",
                    ),
                ),
            ],
            options={
                "ordering": ["server__name"],
                "constraints": [
                    models.UniqueConstraint(fields=("server", "agent"), name="one_credential")
                ],
            },
        ),
        migrations.CreateModel(
            name="Login",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "sealed",
                    models.TextField(help_text="Its provider, client and tokens, encrypted."),
                ),
                ("made_by", models.CharField(max_length=200)),
                ("made_at", models.DateTimeField(auto_now_add=True)),
                ("scopes", models.TextField(blank=True, help_text="Those that the provider gave.")),
                (
                    "ends_at",
                    models.DateTimeField(
                        help_text="Set if its token cannot be refreshed.", null=True
                    ),
                ),
                ("error", models.TextField(blank=True, help_text="Why the last refresh failed.")),
                ("turn", models.BigIntegerField(default=0)),
                ("busy_until", models.DateTimeField(null=True)),
                ("refreshing", models.BooleanField(default=False)),
                (
                    "agent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="logins",
                        to="governance.agent",
                    ),
                ),
                (
                    "server",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="logins",
                        to="toolregistry.server",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [
                    models.UniqueConstraint(fields=("server", "agent"), name="one_login_of_agent"),
                    models.UniqueConstraint(
                        condition=models.Q(("agent", None)),
                        fields=("server",),
                        name="one_login_of_server",
                    ),
                ],
            },
        ),
    ]
