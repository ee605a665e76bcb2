"""The profile for macOS, as text. Nothing here runs it."""

from pathlib import Path

from toolregistry.sandbox.rules import Rules
from toolregistry.sandbox.seatbelt import profile

HOME, ROOT = Path('/Users/zoë/"state"'), Path("/")
QUOTED = r'"/Users/zoë/\"state\""'
USUAL = Rules([ROOT], [ROOT], [HOME], [Path("/opt/venv"), HOME / "venv"], [], [])


def test_the_home_is_denied_and_then_only_its_code_is_allowed():
    lines = profile(USUAL).splitlines()
    venv = rf'(subpath {QUOTED[:-1]}/venv")'
    assert lines[:5] == [
        "(version 1)",
        "(allow default)",
        f"(deny file-read-data file-write* (subpath {QUOTED}))",
        f"(allow file-read-data {venv})",
        f'(deny file-write* (subpath "/opt/venv") {venv})',
    ]
    assert '(literal "/Users/zoë")' in lines[5]
    assert "network" not in "".join(lines)


def test_listed_folders_come_before_the_home_so_that_they_do_not_open_it():
    rules = USUAL._replace(read=[Path("/usr")], write=[HOME.parent], network=False)
    lines = profile(rules).splitlines()
    order = [
        "(deny file-read-data file-write*)",
        '(allow file-write* (subpath "/Users/zoë") (subpath "/dev/fd"))',
        f"(deny file-read-data file-write* (subpath {QUOTED}))",
        "(deny network*)",
    ]
    assert [line for line in lines if line in order] == order


def test_no_home_does_not_become_a_rule_for_every_file():
    assert "file-read-data" not in profile(USUAL._replace(hidden=[]))
