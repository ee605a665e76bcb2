from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0006_notifications"),
    ]

    operations = [
        migrations.AddField(
            model_name="approval",
            name="by_agent",
            field=models.BooleanField(default=False, help_text="It confirmed its own call."),
        ),
    ]
