"""A real OpenID provider. Without Node.js these tests skip, unless DOORWARD_REQUIRE_PROVIDER=1."""

import os
import shutil
from contextlib import ExitStack, closing

import pytest

from tests.identity.company import Company
from tests.identity.guarded import Guarded
from tests.identity.outbound import Shop
from tests.identity.provider import FOLDER, Provider


@pytest.fixture(scope="session")
def node():
    found = shutil.which("node")
    if found and (FOLDER / "node_modules" / "oidc-provider").is_dir():
        return found
    missing = "the OpenID provider needs Node.js 20.18 or later, and `make provider`"
    if os.environ.get("DOORWARD_REQUIRE_PROVIDER") == "1":
        pytest.fail(missing, pytrace=False)
    pytest.skip(missing)


@pytest.fixture(scope="session")
def running_provider(node, tmp_path_factory):
    with closing(Provider(node, tmp_path_factory.mktemp("provider") / "log")) as running:
        yield running


@pytest.fixture
def provider(running_provider):
    """The session's provider, with default settings and no request counted."""
    running_provider.reset()
    return running_provider


@pytest.fixture
def company(tenant, server, provider):
    return Company(tenant, provider)


@pytest.fixture
def guarded_servers(provider):
    """Starts MCP servers that demand the provider's tokens."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(closing(Guarded(provider, **options)))


@pytest.fixture
def shop(guarded_servers, provider, tenant):
    yield Shop(tenant, provider, guarded_servers())
    provider.set(hold=False, down=False)
