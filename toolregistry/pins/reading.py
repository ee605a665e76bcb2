"""Reading what a server offers, over a link."""

import asyncio
from typing import NamedTuple

from governance.jsontext import Json, Object
from governance.limit_settings import LIMITS
from governance.limits import token_estimate
from governance.net.errors import Lost, TooLarge, UpstreamError
from governance.text import printable
from toolregistry.pins.definitions import (
    INSTRUCTIONS,
    NAMELESS,
    PROMPT,
    RESOURCE,
    TOOL,
    Catalogue,
    Definition,
)
from toolregistry.upstream.link import Link
from toolregistry.upstream.pool import Pool
from toolregistry.upstream.target import Target
from toolregistry.wire import apps, eras
from toolregistry.wire.messages import METHOD_NOT_FOUND

MAX_NAME = 512
GOVERNED_CAPABILITIES = ("tools", "prompts", "resources", "completions", "logging")
PINLESS = frozenset({RESOURCE})
"""Listed only to tell an operator whether that works."""
LESSER_SECONDS = 10
"""For a list other than the tools that a server declares, since a call to those may be waiting."""


class Listing(NamedTuple):
    items: list[Json]
    stuck: bool
    """The cursor came round again, so there may be more than this."""


async def read_list(link: Link, method: str, key: str, seconds: float) -> Listing:
    """Every page of a list. A page that fails fails the whole."""
    try:
        async with asyncio.timeout(seconds):
            return await _read_pages(link, method, key)
    except TimeoutError:
        raise Lost(f"{method} took over {seconds:g} seconds") from None


async def _read_pages(link: Link, method: str, key: str) -> Listing:
    items: list[Json] = []
    cursors: set[str] = set()
    params: Object = {}
    size = 0
    while True:
        reply = await link.request(method, params)
        if error := reply.get("error"):
            if error["code"] == METHOD_NOT_FOUND and not params:
                return Listing([], stuck=False)
            raise Lost(f"{method} failed", printable(str(error.get("message")), 300))
        page, cursor = reply["result"].get(key), reply["result"].get("nextCursor")
        if not isinstance(page, list):
            raise Lost(f"the answer to {method} has no list of {key}")
        if key == "resources":  # There may be millions, and one page shows that it works.
            return Listing([], stuck=False)
        items += page
        size += await asyncio.to_thread(token_estimate.size, reply)
        if len(items) > LIMITS.definitions or size > LIMITS.result_bytes:
            raise TooLarge(f"{method} is over the limit on definitions or on a result's size")
        if not isinstance(cursor, str) or not cursor or cursor in cursors:
            return Listing(items, stuck=isinstance(cursor, str) and cursor in cursors)
        cursors.add(cursor)
        params = {"cursor": cursor}


async def read_catalogue(link: Link, skipped: frozenset[str] = PINLESS) -> Catalogue:
    """A list that fails costs only its own kind. Raises if the server offers nothing else."""
    greeting = link.greeting
    offered = [name for name in GOVERNED_CAPABILITIES if greeting.offers(name)]
    offered += [f"resources.{f}" for f in eras.RESOURCE_FEATURES if greeting.offers("resources", f)]
    offered += ["tasks"] if greeting.offers_tasks else []
    offered += ["apps"] if apps.declared_in(greeting.capabilities) else []
    catalogue = Catalogue(
        greeting.revision, offered, complete=link.sees_everything, skipped=skipped
    )
    if greeting.instructions:
        text = link.target.scrub.text(greeting.instructions)
        catalogue.add(Definition(INSTRUCTIONS, "", {"instructions": text}))
    declared = [kind for kind in (TOOL, PROMPT, RESOURCE) if greeting.offers(f"{kind}s")]
    for kind in dict.fromkeys([*declared, TOOL]):
        if kind not in skipped:
            await _read_kind(link, catalogue, kind)
    failure = catalogue.unlisted.get(TOOL)
    if failure and not (link.transport.alive and {"prompts", "resources"}.intersection(offered)):
        raise failure
    return catalogue


async def _read_kind(link: Link, catalogue: Catalogue, kind: str) -> None:
    """Tools are asked for even if they are not declared, as the SDKs' clients do."""
    key, seconds = f"{kind}s", LIMITS.connect_seconds
    method, declared = f"{key}/list", link.greeting.offers(key)
    if kind != TOOL or not declared:
        seconds = min(seconds, LESSER_SECONDS)
    was_alive = link.transport.alive
    try:
        listing = await read_list(link, method, key, seconds)
    except UpstreamError as error:
        if not declared or (kind != TOOL and not was_alive):
            catalogue.skipped |= {kind}
        elif kind == TOOL or method in str(error):
            catalogue.unlisted[kind] = error
        else:
            catalogue.unlisted[kind] = Lost(f"{method} failed: {error}", error.detail)
        return
    await asyncio.to_thread(_add_all, catalogue, kind, listing)


def _add_all(catalogue: Catalogue, kind: str, listing: Listing) -> None:
    if listing.stuck:
        catalogue.complete = False
        catalogue.warnings.append(f"the cursor of {kind}s/list never advances; there may be more")
    for item in listing.items:
        name = item.get("name") if isinstance(item, dict) else None
        if isinstance(name, str) and 0 < len(name) <= MAX_NAME:
            catalogue.add(Definition(kind, name, item))
        else:
            catalogue.warnings.append(f"a {kind} {NAMELESS} of 1 to {MAX_NAME} characters")


async def read_afresh(pool: Pool, target: Target, skipped: frozenset[str] = PINLESS) -> Catalogue:
    """Read over a link made for the purpose, which shares nothing with any agent."""
    link = await pool.open(target)
    try:
        return await read_catalogue(link, skipped)
    finally:
        await link.close()
