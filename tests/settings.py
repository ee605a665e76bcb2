"""The product's settings, in a throwaway home."""

import atexit
import os
import shutil
import tempfile

os.environ["DOORWARD_HOME"] = tempfile.mkdtemp(prefix="doorward-tests-")
atexit.register(shutil.rmtree, os.environ["DOORWARD_HOME"], ignore_errors=True)

from doorward.settings import *  # noqa: F403
from doorward.settings import DATABASES, HOME

# A file, not memory, so that threads lock it as they do in production.
DATABASES["default"]["TEST"] = {"NAME": HOME / "test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
