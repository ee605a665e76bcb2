from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("toolregistry", "0004_credentials_and_logins"),
    ]

    operations = [
        migrations.CreateModel(
            name="LastProcess",
            fields=[
                (
                    "key",
                    models.CharField(
                        help_text="A keyed digest of the two.",
                        max_length=64,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("process_id", models.BigIntegerField()),
                ("attached_at", models.DateTimeField(db_index=True)),
            ],
        ),
    ]
