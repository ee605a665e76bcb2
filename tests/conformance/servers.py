"""The servers that real clients are compared on, and the requests that each is sent."""

import os
import shutil
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tests.conformance.programs import npm_program
from tests.servers import Repository


class Step(NamedTuple):
    method: str
    params: dict
    fails: bool = False
    """Whether it should end in an error. Two equal errors must not pass for two equal results."""
    brief: bool = False
    """Whether a client that needs a process for each request sends it too."""


@dataclass
class Server:
    name: str
    spec: dict
    steps: list[Step]
    state: Path | None = None
    """A folder that the steps change."""
    conditional: tuple[str, ...] = ()
    """Tools that it lists only to a client that can answer their questions."""

    def rewind(self):
        """Put its folder back as it was when this was first called."""
        if not self.state:
            return
        if not (saved := self.state.with_suffix(".saved")).exists():
            shutil.copytree(self.state, saved)
        for entry in self.state.iterdir():
            (shutil.rmtree if entry.is_dir() else os.remove)(entry)
        shutil.copytree(saved, self.state, dirs_exist_ok=True)


def call(tool, /, fails=False, brief=False, **arguments):
    return Step("tools/call", {"name": tool, "arguments": arguments}, fails, brief)


def prompt(name, /, brief=False, **arguments):
    return Step("prompts/get", {"name": name, "arguments": arguments}, brief=brief)


def read(uri, **marks):
    return Step("resources/read", {"uri": uri}, **marks)


def complete(prompt, argument, value):
    ref = {"type": "ref/prompt", "name": prompt}
    return Step("completion/complete", {"ref": ref, "argument": {"name": argument, "value": value}})


TOOLS = Step("tools/list", {}, brief=True)
RESOURCES = Step("resources/list", {})
LISTS = [TOOLS, Step("prompts/list", {}), RESOURCES, Step("resources/templates/list", {})]
AWKWARD = 'Zoë said "hi" \\ 門 🚪\n\tdata: end\u2028'


def real_servers(folder):
    return [_everything(), _filesystem(folder), _memory(folder), _git(folder), _time()]


def fixture(revision, url):
    steps = [
        *LISTS,
        call("test_multiple_content_types", brief=True),
        call("test_error_handling", fails=True),
        call("test_tool_with_progress"),
        call("test_tool_with_logging"),
        call("test_mirrored_argument", region="Zürich"),
        call("test_elicitation_sep1330_enums"),
        call("test_input_required_result_multiple_inputs"),
        call("test_input_required_result_multi_round"),
        prompt("test_input_required_result_prompt"),
        read("test://static-binary"),
        read("test://nowhere", fails=True),
        complete("test_prompt_with_arguments", "arg1", "par"),
    ]
    return Server(f"fixture-{revision}", {"url": url}, steps)


def _everything():
    steps = [
        *LISTS,
        call("echo", message=AWKWARD),
        call("get-sum", a=0.1, b=2**53 - 1),
        call("get-tiny-image", brief=True),
        call("get-annotated-message", messageType="error", includeImage=True),
        call("get-structured-content", location="Chicago"),
        call("get-resource-links", count=3),
        call("trigger-long-running-operation", duration=0.3, steps=3),
        call("trigger-elicitation-request"),
        call("trigger-sampling-request", prompt="Name a door."),
        call("get-roots-list"),
        prompt("args-prompt", brief=True, city="Zürich"),
        complete("completable-prompt", "department", "S"),
        read("demo://resource/static/document/architecture.md", brief=True),
    ]
    spec = _stdio(*npm_program("mcp-server-everything"))
    asking = ("trigger-elicitation-request", "trigger-url-elicitation", "trigger-sampling-request")
    return Server("server-everything", spec, steps, conditional=asking)


def _filesystem(folder):
    (root := folder / "files").mkdir()
    (root / "long.txt").write_text("".join(f"Line {n} of a long file.\n" for n in range(5000)))
    (root / "bytes.png").write_bytes(bytes(range(256)) * 64)
    note = str(root / "note.txt")
    steps = [
        TOOLS,
        call("write_file", brief=True, path=note, content=AWKWARD),
        call("edit_file", path=note, edits=[{"oldText": "hi", "newText": "bye"}]),
        call("read_text_file", path=note),
        call("read_text_file", path=str(root / "long.txt")),
        call("read_media_file", path=str(root / "bytes.png")),
        call("directory_tree", path=str(root)),
        call("read_text_file", fails=True, path=str(root / "absent.txt")),
        call("list_allowed_directories"),  # The client's roots replace the folder given here.
    ]
    spec = _stdio(*npm_program("mcp-server-filesystem"), str(root))
    return Server("server-filesystem", spec, steps, root)


def _memory(folder):
    (root := folder / "memory").mkdir()
    things = [
        {"name": n, "entityType": "thing", "observations": [AWKWARD]} for n in ("door", "key")
    ]
    steps = [
        TOOLS,
        call("create_entities", brief=True, entities=things),
        call(
            "create_relations", relations=[{"from": "key", "to": "door", "relationType": "opens"}]
        ),
        call("search_nodes", query="door"),
        call("add_observations", fails=True, observations=[{"entityName": "x", "contents": []}]),
        call("read_graph"),
        RESOURCES,
        read("memory://knowledge-graph"),
    ]
    spec = _stdio(*npm_program("mcp-server-memory"), MEMORY_FILE_PATH=str(root / "graph.jsonl"))
    return Server("server-memory", spec, steps, root)


def _git(folder):
    (root := folder / "repository").mkdir()
    here = {"repo_path": Repository(root).path}
    steps = [
        TOOLS,
        call("git_status", **here),
        call("git_diff_staged", **here),
        call("git_commit", brief=True, message="Add the notes", **here),
        call("git_log", **here),
        call("git_checkout", fails=True, branch_name="absent", **here),
    ]
    dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "1800000000 +0000")
    spec = _stdio(_python_program("mcp-server-git"), "--repository", str(root), **dates)
    return Server("mcp-server-git", spec, steps, root)


def _time():
    noon = {"time": "12:00", "source_timezone": "UTC"}
    steps = [
        TOOLS,
        call("convert_time", brief=True, target_timezone="Asia/Kathmandu", **noon),
        call("convert_time", fails=True, target_timezone="Nowhere/Atall", **noon),
    ]
    spec = _stdio(_python_program("mcp-server-time"), "--local-timezone", "UTC")
    return Server("mcp-server-time", spec, steps)


def _python_program(name):
    return str(Path(sysconfig.get_path("scripts"), name))


def _stdio(command, *args, **env):
    return {"command": command, "args": [*args], "env": env}
