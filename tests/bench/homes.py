"""A home for a benchmark that sets Django up in its own process."""

import os
import tempfile
from contextlib import contextmanager

import django


@contextmanager
def prepared_home(kept=None):
    """A throwaway one, unless a folder is given."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DOORWARD_HOME"] = kept or folder
        os.environ["DJANGO_SETTINGS_MODULE"] = "doorward.settings"
        django.setup()
        from doorward import home

        home.prepare()
        yield
