"""Errors whose message is written for the person who caused them."""


class Problem(Exception):
    """Bad input or an unreachable target. Commands exit 2, the API answers 400."""


class Forbidden(Problem):
    """The actor's role does not allow this."""


class Conflict(Problem):
    """Someone or something else got there first."""
