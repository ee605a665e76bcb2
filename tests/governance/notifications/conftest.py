import pytest

from governance.models import Policy
from governance.notifications.channels import save_notify
from governance.policy.schema import ApprovalSpec
from tests import factories


@pytest.fixture
def policy(db):
    factories.install()
    return Policy.objects.get(name="support")


@pytest.fixture
def save(policy):
    """Sets the policy's channels, and returns them."""

    def save(*entries, by=factories.CLI, **environ):
        save_notify(policy, ApprovalSpec(notify=list(entries)).notify, by=by, environ=environ)
        return list(policy.channels.all())

    return save
