import os

import pytest

from tests.sandbox.machine import MECHANISMS, Machine, require

IS_ROOT = os.geteuid() == 0


@pytest.fixture(params=MECHANISMS)
def mechanism(request):
    require(request.param)
    return request.param


@pytest.fixture(params=["user", "root"])
def machine(request, mechanism, tmp_path):
    if request.param == "root" and not IS_ROOT:
        pytest.skip("needs root")
    step_down = IS_ROOT and request.param == "user"
    if step_down:
        require("bubblewrap")
    return Machine(tmp_path, mechanism, step_down)
