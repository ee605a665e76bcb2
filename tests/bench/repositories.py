"""Measures what default settings do to source files that an agent reads and writes back.

Each folder is a checkout. Every UTF-8 file is inspected as a tool's result and as an argument.
"""

import argparse
from collections import Counter
from pathlib import Path

from governance.detect import Treatment, inspect


def texts_in(folder):
    for path in sorted(folder.rglob("*")):
        if path.is_file() and ".git" not in path.relative_to(folder).parts:
            try:
                yield path, path.read_text("utf-8")
            except UnicodeDecodeError:
                continue


def fate_of(text):
    read = inspect(text, "result", Treatment())
    if read.blocked or inspect(read.value, "request", Treatment()).blocked:
        return "blocked", read.findings
    return "whole" if read.value == text else "masked", read.findings


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    total = Counter()
    for folder in parser.parse_args().folders:
        fates = Counter()
        for path, text in texts_in(folder):
            fate, findings = fate_of(text)
            fates[fate] += 1
            if fate != "whole":
                print(f"  {fate:8}{path}: {', '.join(sorted({f.rule for f in findings}))}")
        report(folder.name, fates)
        total += fates
    report("all", total)


def report(name, fates):
    shares = (f"{fates[f]} {f} ({fates[f] / fates.total():.2%})" for f in ("blocked", "masked"))
    print(f"{name}: {fates.total()} files, {', '.join(shares)}")


if __name__ == "__main__":
    main()
