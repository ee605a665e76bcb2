"""A marker goes only to the place that it came from, where it becomes its value again."""

from proxy.call.state import Call
from proxy.refusals import Refusal


def check(call: Call) -> None:
    if not (strays := call.masks.strays):
        return
    raise Refusal(
        "MASKED_VALUE",
        f"The call did not run: {strays[0]} stands for a value that Doorward masked. It becomes "
        "that value again only in the text of the file or resource that it was read from, under "
        "the same path, within a day. Here the marker itself would be saved or sent. If you meant "
        "that file, read it again by itself, under this path. Otherwise leave the value out, and "
        "ask the user to fill it in.",
        markers=list(dict.fromkeys(strays))[:10],
    )
