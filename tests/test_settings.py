"""Settings, as they are read from the environment."""

import runpy

import pytest

from doorward import settings


@pytest.fixture
def read(monkeypatch):
    def read(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"DOORWARD_{name}", value)
        return runpy.run_path(settings.__file__)

    return read


def test_a_list_may_have_spaces_around_its_commas(read):
    found = read(
        ALLOWED_HOSTS="a.example, b.example, ",
        ALLOWED_ORIGINS="https://a.example , https://b.example",
        TRUSTED_PROXIES="127.0.0.1, 10.0.0.0/8, ",
    )
    assert found["ALLOWED_HOSTS"][-2:] == ["a.example", "b.example"]
    assert found["ALLOWED_ORIGINS"][-2:] == ["https://a.example", "https://b.example"]
    assert found["TRUSTED_PROXIES"] == ["127.0.0.1/32", "10.0.0.0/8"]


@pytest.mark.parametrize("name", ["METRICS_TOKEN", "OIDC_CLIENT_SECRET"])
def test_a_secret_may_start_with_a_dollar_sign(read, name):
    secret = "$" + "x" * 20
    assert read(**{name: secret})[name] == secret


def test_a_blank_log_level_is_the_default(read):
    assert read(LOG_LEVEL="")["LOGGING"]["root"]["level"] == "WARNING"
