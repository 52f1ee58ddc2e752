"""Passwords in addresses. They are kept in memory, so that no cell, lock or journal has one."""

import os
import re

_IN_AN_ADDRESS = re.compile(r"(https?://)([^/\s\"']+)@([^/\s\"'@]+)")
_by_origin: dict[tuple[str, str], str] = {}


def stripped(text: str) -> str:
    return _IN_AN_ADDRESS.sub(r"\1\3", text)


def put_aside(text: str) -> str:
    for scheme, secret, host in _IN_AN_ADDRESS.findall(text):
        _by_origin[scheme, host] = os.path.expandvars(secret)
    return stripped(text)


def put_back(text: str) -> str:
    """Only for what uv reads from the store's scratch folder."""
    for (scheme, host), secret in _by_origin.items():
        text = text.replace(f"{scheme}{host}/", f"{scheme}{secret}@{host}/")
    return text
