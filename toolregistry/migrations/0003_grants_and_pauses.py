from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("toolregistry", "0002_findings_and_lockfiles"),
    ]

    operations = [
        migrations.AddField(
            model_name="server",
            name="paused",
            field=models.BooleanField(default=False),
        ),
    ]
