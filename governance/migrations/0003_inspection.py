from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0002_append_only"),
    ]

    operations = [
        migrations.AddField(
            model_name="approval",
            name="findings",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="tenant",
            name="pii_patterns",
            field=models.JSONField(blank=True, default=dict),
        ),
    ]
