"""A marker goes only to the place that it came from, where it becomes its value again."""

from governance.decide.inputs import Facts, Request
from governance.decide.verdicts import PASS, Deny, Verdict


def check(request: Request, facts: Facts) -> Verdict:
    if not (strays := facts.masks.strays):
        return PASS
    return Deny(
        "MASKED_VALUE",
        f"The call did not run: {strays[0]} stands for a value that Doorward masked. It becomes "
        "that value again only in the text of the file or resource that it was read from, under "
        "the same path, within a day. Here the marker itself would be saved or sent. If you meant "
        "that file, read it again by itself, under this path. Otherwise leave the value out, and "
        "ask the user to fill it in.",
        {"markers": list(dict.fromkeys(strays))[:10]},
    )
