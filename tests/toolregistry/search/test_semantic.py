import os
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from toolregistry.search import DEFAULT_MODEL, Document, Embedder, Index, ModelUnavailable

DESCRIPTIONS = {
    "forecast": "Gives the weather for a city.",
    "refund": "Returns a payment to the buyer.",
    "commit": "Records changes in a repository.",
    "zx81": "Internal.",
}
TOOLS = [
    Document(f"s/{name}", {"name": name, "description": text}, key=f"semantic {name}")
    for name, text in DESCRIPTIONS.items()
]


class Counting(Embedder):
    def __init__(self, *arguments):
        self.read = []
        super().__init__(*arguments)
        self.read.clear()

    def query(self, text):
        self.read.append(text)
        return super().query(text)


@pytest.fixture(scope="module")
def embedder():
    try:
        return Counting()
    except ModelUnavailable as error:
        if "could not download" not in str(error):
            raise
        pytest.skip(str(error))


@pytest.fixture
def folder(embedder, tmp_path):
    for name in ("onnx/model.onnx", "tokenizer.json"):
        held = hf_hub_download(DEFAULT_MODEL, name, local_files_only=True)
        (tmp_path / Path(name).name).symlink_to(held)
    return str(tmp_path)


@pytest.mark.parametrize(
    ("query", "first"),
    [("will I need an umbrella", "s/forecast"), ("she wants her money back", "s/refund")],
)
def test_a_tool_is_found_with_no_word_in_common(embedder, query, first):
    assert Index(TOOLS).search(query) == []
    assert Index(TOOLS, embedder).search(query)[0][0] == first


@pytest.mark.parametrize("query", ["run the payroll", "staff salaries"])
def test_an_alias_counts_by_its_meaning_too(embedder, query):
    aliased = Document("s/zx81", TOOLS[-1].definition, ("payroll",), TOOLS[-1].key)
    assert Index([*TOOLS[:-1], aliased], embedder).search(query)[0][0] == "s/zx81"


def test_odd_text_and_tiny_catalogues_are_searched(embedder):
    odd = Document("s/odd", {"description": "\ud83d\0 weather " * 5000})
    assert Index([odd], embedder).search("\ud83d weather " * 5000)[0][0] == "s/odd"
    assert Index([], embedder).search("weather") == []


def test_a_pin_is_embedded_once_for_all_scopes_and_servers(embedder):
    Index(TOOLS, embedder)
    embedder.read.clear()
    Index([Document("elsewhere/refund", TOOLS[1].definition, key=TOOLS[1].key)], embedder)
    assert embedder.read == []


def test_a_restart_embeds_only_what_changed(folder, tmp_path):
    before = Index(TOOLS, Embedder(folder, tmp_path / "cache")).search("rain")
    restarted = Counting(folder, tmp_path / "cache")
    index = Index(TOOLS, restarted)
    assert restarted.read == []
    Index([Document("s/refund", {"description": "Changed"}, key="new pin")], restarted)
    assert restarted.read == ["refund: Changed", "refund. Changed"]
    assert index.search("rain") == before != []


def test_a_damaged_cache_is_reported_and_search_goes_on(folder, tmp_path, caplog):
    before = Index(TOOLS, Embedder(folder, tmp_path / "cache")).search("rain")
    (file,) = (tmp_path / "cache").iterdir()
    file.write_bytes(b"not a database" * 100)
    assert Index(TOOLS, Embedder(folder, tmp_path / "cache")).search("rain") == before
    assert str(file) in caplog.text


def test_a_downloaded_model_loads_with_no_connection_and_no_telemetry(embedder):
    script = """
import os, sys
def watch(event, arguments):
    if event == "socket.connect":
        os._exit(3)
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ["ORT_DISABLE_TELEMETRY"])
sys.addaudithook(watch)
from toolregistry.search import Embedder
Embedder()
"""
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "true"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"1\n"


def test_an_unusable_folder_is_named_with_its_fault(tmp_path):
    with pytest.raises(ModelUnavailable, match="absent does not exist"):
        Embedder(str(tmp_path / "absent"))
    with pytest.raises(ModelUnavailable, match=r"must hold tokenizer\.json"):
        Embedder(str(tmp_path))
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("junk")
    with pytest.raises(ModelUnavailable, match="not a usable embedding model"):
        Embedder(str(tmp_path))


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ModelUnavailable, match=r"needs onnxruntime: install doorward\[semantic\]"):
        Embedder()
