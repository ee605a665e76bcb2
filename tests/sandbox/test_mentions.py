"""Which texts name the home, for a server that nothing confines."""

import pytest

from governance.policy.schema import ServerSpec
from toolregistry.sandbox.mentions import names_home


@pytest.fixture
def names(tmp_path, settings):
    settings.HOME = tmp_path / "App Data/doorward"
    (settings.HOME / "keys").mkdir(parents=True)
    (tmp_path / "work").mkdir()
    (tmp_path / "root").mkdir()
    (tmp_path / "root/link").symlink_to(settings.HOME)
    (tmp_path / "work/system").symlink_to("/usr/lib")
    env = {"HOME": str(tmp_path)}
    spec = ServerSpec(command="a", args=["--dir=~/root"], cwd=str(tmp_path / "work"), env=env)
    return lambda text: names_home([text.replace("USER", str(tmp_path))], spec)


@pytest.mark.parametrize(
    "text",
    [
        "USER/App Data/doorward",
        "USER//App Data/./doorward/not/there/yet",
        "~/App Data/doorward/keys",
        "../App Data/doorward",
        "absent/../../App Data/doorward",
        "system/../../App Data/doorward",
        "link/keys",
        "../root/link/../doorward",
        "file://USER/App%20Data/%64oorward/keys",
        "FILE://localhostUSER/root/link?raw",
        "cat 'USER/App Data/doorward/keys/a.key' | base64",
        r"cat ~/App\ Data/doorward/keys/a.key",
        'tar cf - "$HOME/App Data"/door""ward',
        "sh -c 'cat <${HOME}/root/link/keys/a.key'",
        "cd ~/'App Data' && cat doorward/keys/a.key",
        "cat ~/App*/door*/keys/*",
        "git -CUSER/root/link log",
        "curl --data=@USER/root/link/keys/a.key",
        "ATTACH 'USER/App Data/doorward/doorward.sqlite3' AS d",
        "USER/App Data/doorward\0.txt",
    ],
)
def test_it_is_found_however_it_is_spelled(names, text):
    assert names(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "USER/App Data",
        "USER/App Data/doorward-old/keys",
        "USER/App Data/doorward/../other",
        "ls ~/*/*",
        "doorward keeps its keys in a folder",
        "https://example.com/doorward/keys",
        "/\ud800 ~\ud800 ~nobody-at-all/x",
        pytest.param("/" + "a" * 300 + " " + "b/" * 9000, id="too long"),
    ],
)
def test_other_texts_pass(names, text):
    assert not names(text)
