import io
from typing import NamedTuple

import pytest
from django.core.management import call_command


class Ran(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def doorward(db):
    """Runs a command in this process, on the test database."""

    def run(*args):
        out, err, code = io.StringIO(), io.StringIO(), 0
        try:
            call_command(*map(str, args), stdout=out, stderr=err)
        except SystemExit as ended:
            code = ended.code
        return Ran(code, out.getvalue(), err.getvalue())

    return run


@pytest.fixture
def saved(tmp_path):
    def save(content, name="policy.yaml"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save
