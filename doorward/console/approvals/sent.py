"""What a call would send, as a card's HTML. It may be megabytes, so another process may make it."""

import secrets
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from django.template.loader import render_to_string
from django.template.response import TemplateResponse

from doorward.console.approvals import arguments, diffing
from doorward.console.common import values
from doorward.console.common.section import page_url
from governance.jsontext import Object
from governance.models import Approval
from governance.models.approvals import Preview, as_sent
from governance.offload.pool import from_thread
from governance.sealed_parts import Sealed

QUEUE_ROWS = 60
"""A call with more is shown only on its own page."""
MAX_NAMES = 1000


class Shown(NamedTuple):
    html: bytes
    names: list[str]
    """Of its first arguments."""
    stand_in: str
    """Templates print this in its place: each nested one would copy it, and hold the GIL."""


class _Around(NamedTuple):
    """All that is needed of the approval besides its parameters."""

    meta: Object
    preview: Preview | None
    is_sql: bool
    is_pinned: bool
    page_url: str


def shown(approval: Approval, whole: bool) -> Shown | None:
    """None if it is too long for the queue, unless it is wanted `whole`."""
    is_sql, sealed = any(effect.verb for effect in approval.does.effects), approval.whole_params
    url = page_url(approval)
    around = _Around(approval.meta, approval.preview, is_sql, bool(approval.pin), url)
    return from_thread(approval.tenant.name, sealed.size, _render, sealed, around, whole)


def filled_in(response: TemplateResponse, cards: Iterable[Object]) -> TemplateResponse:
    """Once it is rendered, each of these cards' stand-ins gives way to its HTML."""

    def fill_in(rendered: TemplateResponse) -> None:
        for sent in (card["sent"] for card in cards if card["sent"]):
            rendered.content = sent.html.join(rendered.content.split(sent.stand_in.encode()))

    response.add_post_render_callback(fill_in)
    return response


def _render(sealed: Sealed, around: _Around, whole: bool) -> Shown | None:
    others = as_sent(sealed.opened(), around.meta)
    if not (whole or 0 < len(values.lay_out(others).leaves) <= QUEUE_ROWS):
        return None
    given, preview = others.pop("arguments", {}), around.preview
    patch = diffing.of_patch(preview.text) if preview and not preview.replaced_by else []
    room = len(patch) if whole else QUEUE_ROWS
    context: Object = around._asdict() | {
        "arguments": given,
        "nothing": {},
        "arranged": arguments.arranged(given, around.is_sql, preview),
        "patch": patch[:room],
        "patch_rest": len(patch[room:]),
        "others": others,
    }
    names = list(islice(given, MAX_NAMES)) if isinstance(given, dict) else []
    html = render_to_string("console/approvals/sent.html", context)
    return Shown(html.encode(), names, secrets.token_hex(16))
