from typing import Any

from doorward.management import base
from governance.policy import json_schema


class Command(base.Command):
    help = "Print the JSON Schema of the policy file, for editors."
    needs_database = False

    def handle(self, **options: Any) -> None:
        self.stdout.write(json_schema.text())
