from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("governance", "0008_flow"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="issued",
            field=models.BigIntegerField(
                default=0, help_text="The time of the token that set its policy."
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="issuer",
            field=models.CharField(blank=True, max_length=500),
        ),
        migrations.AddField(
            model_name="agent",
            name="subject",
            field=models.CharField(blank=True, max_length=255),
        ),
        migrations.AddField(
            model_name="key",
            name="last_used_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="tenant",
            name="identity",
            field=models.JSONField(blank=True, default=dict),
        ),
        migrations.AddField(
            model_name="user",
            name="claims",
            field=models.JSONField(
                blank=True, default=dict, help_text="Those that gave its roles."
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="issuer",
            field=models.CharField(blank=True, max_length=500),
        ),
        migrations.AddField(
            model_name="user",
            name="subject",
            field=models.CharField(blank=True, max_length=255),
        ),
        migrations.AddConstraint(
            model_name="agent",
            constraint=models.UniqueConstraint(
                condition=models.Q(("subject", ""), _negated=True),
                fields=("tenant", "issuer", "subject"),
                name="one_agent_each",
            ),
        ),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.UniqueConstraint(
                condition=models.Q(("subject", ""), _negated=True),
                fields=("issuer", "subject"),
                name="one_account",
            ),
        ),
    ]
