"""How often the suggested effect agrees with servers' own annotations.

    python -m tests.bench.effects DATA_FOLDER

The folder's `tools.jsonl` has a `{"server", "tool"}` object on each line. Servers are dealt by name
into two halves: the vocabulary is tuned on the first, and the second is the figure to report.
"""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path

from toolregistry.pins.effects import is_annotated, suggest


def halves(rows):
    by_server = defaultdict(list)
    for row in rows:
        if is_annotated(row["tool"]):
            by_server[row["server"]].append(row["tool"])
    names = sorted(by_server)
    for label, servers in (("tuning", names[::2]), ("held out", names[1::2])):
        yield label, servers, [tool for server in servers for tool in by_server[server]]


def truth(tool):
    """MCP's default for a missing `readOnlyHint` is false."""
    return "reads" if tool["annotations"].get("readOnlyHint") else "mutates"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, metavar="DATA_FOLDER")
    try:
        lines = (parser.parse_args().folder / "tools.jsonl").read_bytes().splitlines()
    except OSError as error:
        parser.error(str(error))
    for label, servers, tools in halves(map(json.loads, lines)):
        truths = Counter(map(truth, tools))
        wrong = [tool for tool in tools if suggest(tool).effect != truth(tool)]
        print(f"{label} ({', '.join(servers)}): {len(tools) - len(wrong)} of {len(tools)} right")
        for effect, error in (("mutates", "writes called reads"), ("reads", "reads called writes")):
            names = [tool["name"] for tool in wrong if truth(tool) == effect]
            print(f"  {error}: {len(names)} of {truths[effect]}", *names, sep="\n    ")


if __name__ == "__main__":
    main()
