import base64

import pytest

from governance.masks.masks import Masks
from governance.masks.places import is_file_writer, places_in

SECRET = "Summer" + "2026!"
REPO = {"owner": "acme", "repo": "shop", "path": ".env"}


def read(arguments, text="§", secret=SECRET):
    """The marker that a read gives, and what is kept for it."""
    masks = Masks(places_in(arguments))
    marker = masks.marker("SECRET", secret)
    return marker, masks.to_keep({"text": text.replace("§", marker)}, {("SECRET", secret): marker})


def write(arguments, known, declared=None):
    """What the server receives, or None if the call is refused."""
    places, params = places_in(arguments, declared), {"arguments": arguments}
    masks = Masks(places, known, params=params, labels={"SECRET"})
    return None if masks.strays else masks.restored(arguments)


def filled(value, text):
    if isinstance(value, dict):
        return {key: filled(item, text) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, text) for item in value]
    return value.replace("§", text) if isinstance(value, str) else value


@pytest.mark.parametrize(
    ("reading", "writing"),
    [
        ({"path": "/a/.env", "head": 5}, {"path": "/a/.env", "content": "P=§\n"}),
        ({"path": "/a/./.env"}, {"file_path": "/a//.env", "old_string": "§", "new_string": "§ "}),
        (
            {"path": "/a"},
            {"path": "/a", "edits": [{"oldText": "§", "newText": "§"}], "dryRun": True},
        ),
        ({"uri": "file:///a/my%20file"}, {"path": "/a/my file", "text": "§"}),
        ({"command": "view", "path": "/a"}, {"command": "create", "path": "/a", "file_text": "§"}),
        (REPO | {"ref": "main"}, REPO | {"branch": "fix", "message": "Fix", "content": "§"}),
        (REPO, {"owner": "acme", "repo": "shop", "files": [{"path": ".env", "content": "§"}]}),
    ],
)
def test_a_marker_is_restored_in_the_place_that_it_came_from(reading, writing):
    marker, known = read(reading)
    assert write(filled(writing, marker), known) == filled(writing, SECRET)


@pytest.mark.parametrize(
    ("reading", "writing"),
    [
        ({"path": "/a/.env"}, {"path": "/a/index.html", "content": "§"}),
        ({"path": "/a/.env"}, {"path": "/a/link/../.env", "content": "§"}),
        ({"path": "/a/.env"}, {"path": "/a/.env", "host": "elsewhere", "content": "§"}),
        ({"path": "/a/.env"}, {"path": "/a/.env", "to_path": "/a/www", "content": "§"}),
        ({"path": "/a/.env"}, {"path": "/a/.env", "command": "echo §"}),
        ({"path": "/a/.env"}, {"path": "/a/.env", "command": "mail ada", "text": "§"}),
        ({"path": "/a/.env"}, {"path": "/a/§"}),
        ({"path": "/a/.env"}, {"text": "§"}),
        (REPO, REPO | {"owner": "stranger", "content": "§"}),
        (REPO, REPO | {"message": "§", "content": "x"}),
        (REPO | {"project_id": 1}, REPO | {"project_id": 2, "content": "§"}),
        ({"query": "SELECT 1"}, {"query": "SELECT 1", "content": "§"}),
    ],
)
def test_anywhere_else_it_is_refused(reading, writing):
    marker, known = read(reading)
    assert write(filled(writing, marker), known) is None


def test_a_path_that_the_tool_does_not_take_is_no_place():
    marker, known = read({"path": "/a"})
    assert write({"path": "/a", "body": marker}, known, declared={"body"}) is None


@pytest.mark.parametrize("lead", ["", "P", "P="])
def test_a_marker_inside_base64_is_refused(lead):
    marker, known = read({"path": "/a"})
    encoded = base64.b64encode(f"{lead}{marker}".encode()).decode()
    assert write({"path": "/a", "content": encoded}, known) is None


@pytest.mark.parametrize(
    "spoil", [lambda m: m[:-2] + "]", lambda m: m[:-1], lambda m: f"\\{m[:-1]}\\]", lambda m: m[1:]]
)
def test_a_miscopied_marker_is_refused(spoil):
    marker, known = read({"path": "/a"})
    assert write({"path": "/a", "content": f"P={spoil(marker)}\n"}, known) is None


def test_the_word_alone_in_base64_is_no_marker():
    assert write({"path": "/a", "content": base64.b64encode(b"REDACTED").decode()}, {})


def test_a_marker_without_its_tag_is_refused_unless_the_file_itself_held_it():
    plain = {"path": "/a", "content": "[REDACTED:SECRET]"}
    assert write(plain, read({"path": "/a"})[1]) is None
    assert write(plain, read({"path": "/a"}, "§ [REDACTED:SECRET]")[1]) == plain
    foreign = {"path": "/a", "content": "[REDACTED:NAME]"}
    assert write(foreign, {}) == foreign


def test_of_several_files_a_marker_belongs_to_the_one_that_held_it():
    both = {"paths": ["/www", "/env"]}
    marker, known = read(both, "/www:\nhello\n\n---\n/env:\nP=§\n")
    assert write({"path": "/env", "content": marker}, known)["content"] == SECRET
    assert write({"path": "/www", "content": marker}, known) is None
    assert read(both, "/www:\nhello\n\n---\n/env:\n/www:\nP=§\n")[1] == {}


def test_an_escaped_value_is_kept_only_where_the_escape_is_the_file_s_own():
    assert read({"path": "/a.env"}, '{"content": "P=§"}', "a\\u0026b")[1] == {}
    assert read({"path": "/.secrets"}, '{"password": "§"}', "a\\u0026b")[1] != {}
    assert read({"path": "/a.env"}, "P=§", "a\\nb")[1] != {}


def test_one_value_has_another_marker_in_another_place():
    assert read({"path": "/a"})[0] == read({"path": "/a"})[0] != read({"path": "/b"})[0]


@pytest.mark.parametrize(
    ("tool", "arguments", "local"),
    [
        ("write_file", {"path": "a", "content": "x"}, True),
        ("str_replace_based_edit_tool", {"command": "create", "path": "a", "file_text": "x"}, True),
        ("write_file", {"path": "s3://bucket/a", "content": "x"}, False),
        ("write_file", {"path": "//host/share/a", "content": "x"}, False),
        ("create_or_update_file", REPO | {"content": "x"}, False),
        ("create_gist", {"filename": "a", "content": "x"}, False),
        ("upload_file", {"path": "a", "content": "x"}, False),
    ],
)
def test_only_a_file_writer_with_a_bare_path_writes_locally(tool, arguments, local):
    (place,) = places_in(arguments)
    assert (is_file_writer(tool) and place.is_local) is local
