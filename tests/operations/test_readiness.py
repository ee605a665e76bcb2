import pytest

from tests.e2e.harness import http


@pytest.mark.parametrize("path", ["/readyz", "/readyz/"])
async def test_a_monitor_needs_no_key_and_no_allowed_host(gateway, path):
    answer = await http.request("GET", gateway.url + path, headers={"host": "10.1.2.3:8000"})
    assert (answer.status, answer.json["status"], answer.json["database"]) == (200, "ready", "ok")
    assert (await http.request("POST", gateway.url + path)).status == 405
