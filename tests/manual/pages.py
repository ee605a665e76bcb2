"""The README and the pages under docs/, as GitHub reads them."""

import re
from collections import Counter
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


class Page:
    def __init__(self, path):
        self.path, self.name, self.text = path, path.name, path.read_text(encoding="utf-8")
        self._blocks = MarkdownIt("commonmark").enable("table").parse(self.text)
        self._inline = [child for block in self._blocks for child in block.children or ()]

    def fenced(self, *languages):
        return [b.content for b in self._blocks if b.type == "fence" and b.info in languages]

    def code_spans(self):
        return [token.content for token in self._inline if token.type == "code_inline"]

    def links(self):
        return [to for t in self._inline if (to := t.attrs.get("href") or t.attrs.get("src"))]

    def anchors(self):
        seen = Counter()
        for opening, title in zip(self._blocks, self._blocks[1:], strict=False):
            if opening.type == "heading_open":
                words = "".join(token.content for token in title.children).lower()
                slug = re.sub(r"[^\w -]", "", words).replace(" ", "-")
                yield f"{slug}-{seen[slug]}" if seen[slug] else slug
                seen[slug] += 1


README = Page(ROOT / "README.md")
DOCS = {path.name: Page(path) for path in sorted(ROOT.glob("docs/*.md"))}
PAGES = [README, *DOCS.values()]
