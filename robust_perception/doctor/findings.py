"""One thing that was checked."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "warning", "problem"]
    """A problem keeps results from coming out, or makes them wrong."""
    subject: str
    text: str
    cure: str = ""
