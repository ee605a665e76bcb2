"""The product's settings, in a throwaway home."""

import atexit
import gc
import os
import shutil
import tempfile

from tests import stores

gc.set_threshold(100_000)  # Loading the tests makes many objects and little garbage.

os.environ["DOORWARD_HOME"] = tempfile.mkdtemp(prefix="doorward-tests-")
atexit.register(shutil.rmtree, os.environ["DOORWARD_HOME"], ignore_errors=True)
if stores.CLUSTER:
    os.environ |= stores.environment(stores.shared(stores.Postgres), stores.shared(stores.Redis))
else:
    os.environ |= {"DATABASE_URL": "", "REDIS_URL": ""}

from doorward.settings import *  # noqa: F403
from doorward.settings import CLUSTER, DATABASES, HOME

# A process that a test starts is embedded, unless it is given stores of its own.
del os.environ["DATABASE_URL"], os.environ["REDIS_URL"]

if not CLUSTER:  # A file, not memory, so that threads lock it as they do in production.
    DATABASES["default"]["TEST"] = {"NAME": HOME / "test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
