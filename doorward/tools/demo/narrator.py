"""What the demo prints. Text from servers and people is never read as markup."""

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from governance.text import printable

MAX_WIDTH = 100
CODES = r"\b[A-Z]{3,}(_[A-Z]+)+\b"


class Failed(Exception):
    """A step did not go as the demo says it does."""

    def __init__(self, claim: str, found: object) -> None:
        super().__init__(f"expected: {claim}\nfound: {found}")


class Narrator:
    def __init__(self) -> None:
        self.console = Console(highlight=False, markup=False, emoji=False)
        self.checks = 0

    def heading(self, title: str, lead: str) -> None:
        self.console.line()
        self._line(Text.assemble((title, "bold cyan"), "  ", (lead, "dim")))

    def check(self, claim: str, holds: object, found: object) -> None:
        """Print a claim that holds. One that does not ends the demo, showing what was found."""
        if not holds:
            raise Failed(claim, found)
        self.checks += 1
        text = Text(printable(claim))
        text.highlight_regex(CODES, "yellow")
        self._line(text, Text("✓", "green"))

    def quote(self, said: str) -> None:
        self._line(Text(printable(said, 300), "dim"), Text("  │", "dim"))

    def remark(self, text: str, style: str = "dim") -> None:
        self._line(Text(printable(text, keep="\n"), style))

    def copyable(self, label: str, value: str) -> None:
        """Never wrapped, so that it survives being copied."""
        self.console.print(Text.assemble(f"  {label:9}", (value, "bold")), soft_wrap=True)

    def _line(self, text: Text, mark: Text | None = None) -> None:
        width = min(self.console.width, MAX_WIDTH)
        if mark is None:
            self.console.print(text, width=width)
            return
        row = Table.grid(padding=(0, 1))
        row.add_column(no_wrap=True)
        row.add_column(overflow="fold")
        row.add_row(mark, text)
        self.console.print(Padding(row, (0, 0, 0, 2), expand=False), width=width)
