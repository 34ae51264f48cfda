"""Scheme source as data, and errors in it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Union


@dataclass(frozen=True)
class Source:
    name: str
    text: str = field(repr=False, compare=False)


@dataclass(frozen=True)
class Position:
    source: Source
    line: int
    column: int


class SourceError(Exception):
    """A fault in the program that is being compiled."""

    def __init__(self, position: Position, message: str) -> None:
        line = position.source.text.split("\n")[position.line - 1]
        start = max(position.column - 100, 0)
        indent = "".join(c if c == "\t" else " " for c in line[start:position.column - 1])
        super().__init__(
            f"{position.source.name}:{position.line}:{position.column}: error: {message}\n"
            f"{line[start:start + 200]}\n{indent}^")


@dataclass(eq=False)
class Symbol:
    name: str
    position: Position
    # Written by a derived form: it means what it does in the library, whatever the program binds.
    is_builtin: bool = False


@dataclass(eq=False)
class Form:
    """A list; with a `tail`, an improper one."""

    items: list[Datum]
    position: Position
    tail: Datum | None = None


@dataclass(frozen=True)
class Char:
    code: int


@dataclass(eq=False)
class Vector:
    items: list[Datum]


class Unspecified:
    """The value of a form that has none."""


Datum = Union[Symbol, Form, Char, Vector, Unspecified, bool, int, float, str, bytes]

LEAST_FIXNUM = -2**61
GREATEST_FIXNUM = 2**61 - 1
