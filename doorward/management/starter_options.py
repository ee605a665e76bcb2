"""The options that name a starter policy's tenant and agent."""

import argparse

from pydantic import TypeAdapter, ValidationError

from governance.policy.sections import Name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tenant", type=_name, default="me", help="default: me")
    parser.add_argument("--agent", type=_name, default="laptop", help="default: laptop")


def _name(text: str) -> str:
    try:
        return TypeAdapter[str](Name).validate_python(text)
    except ValidationError as error:
        raise argparse.ArgumentTypeError(str(error.errors()[0]["ctx"]["error"])) from None
