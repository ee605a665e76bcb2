import sys
from typing import Any

from django.core.management.base import CommandParser

from doorward.exit_codes import CHECK_FAILED
from doorward.management import base
from governance.accounts.lookup import find_in_tenant, find_tenant
from governance.models import Policy
from governance.notifications import sending, signing


class Command(base.WithActions):
    help = "Send a test notification, or print the secret that signs webhooks."

    def add_arguments(self, parser: CommandParser) -> None:
        test, secret = self.actions(parser, self.test, self.secret)
        test.add_argument("policy", metavar="TENANT/POLICY")
        secret.add_argument("tenant", metavar="TENANT")

    def test(self, policy: str, **options: Any) -> None:
        """Send a test message to each of a policy's channels."""
        results = sending.send_test(find_in_tenant(Policy.objects.all(), policy), by=self.actor)
        self.table(("CHANNEL", "RESULT"), ((to, failure or "sent") for to, failure in results))
        if any(failure for _, failure in results):
            sys.exit(CHECK_FAILED)

    def secret(self, tenant: str, **options: Any) -> None:
        """Print the secret of a tenant's webhooks that have none of their own."""
        self.say(signing.tenant_secret(find_tenant(tenant).name))
