from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("toolregistry", "0007_troubles"),
    ]

    operations = [
        migrations.AddField(
            model_name="pin",
            name="lock_is_stale",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="It is yet to be compared with a new lockfile.",
            ),
        ),
    ]
