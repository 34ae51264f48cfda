"""The core language, in which every name has been resolved."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Union

from .data import Datum, Position


@dataclass(eq=False)
class Variable:
    name: str
    depth: int  # How many procedures enclose its binding.
    is_assigned: bool = False


@dataclass(eq=False)
class Global:
    name: str
    is_builtin: bool
    definitions: list[Node] = field(default_factory=list)
    is_assigned: bool = False

    def procedure(self) -> Lambda | None:
        """What it is for the whole run, if that is a procedure."""
        only = self.definitions[0] if len(self.definitions) == 1 else None
        return only if isinstance(only, Lambda) and not self.is_assigned else None


@dataclass(eq=False)
class Constant:
    value: Datum


@dataclass(eq=False)
class Assign:
    target: Variable | Global
    value: Node


@dataclass(eq=False)
class If:
    test: Node
    then: Node
    otherwise: Node


@dataclass(eq=False)
class Or:
    choices: list[Node]


@dataclass(eq=False)
class Sequence:
    steps: list[Node]


@dataclass(eq=False)
class Clause:
    required: list[Variable]
    rest: Variable | None
    body: Node

    def parameters(self) -> list[Variable]:
        return self.required + ([self.rest] if self.rest else [])

    def accepts(self, count: int) -> bool:
        return count >= len(self.required) if self.rest else count == len(self.required)


@dataclass(eq=False)
class Lambda:
    name: str
    position: Position
    is_builtin: bool
    clauses: list[Clause] = field(default_factory=list)
    free: dict[Variable, None] = field(default_factory=dict)  # An ordered set.


@dataclass(eq=False)
class Call:
    callee: Node
    arguments: list[Node]
    position: Position


@dataclass(eq=False)
class Primitive:
    """A call of a function or a foreign of primitives.ing."""

    name: str
    arguments: list[Node]
    position: Position


@dataclass(eq=False)
class MakeSequence:
    type_name: str
    elements: list[Node]


@dataclass(eq=False)
class Bind:
    """Gives a variable its value, for the rest of the enclosing Sequence."""

    variable: Variable
    value: Node


@dataclass(eq=False)
class BindProcedures:
    """The same for procedures that refer to each other: a set of closures."""

    procedures: list[tuple[Variable, Lambda]]


Node = Union[Variable, Global, Constant, Assign, If, Or, Sequence, Lambda, Call, Primitive,
             MakeSequence, Bind, BindProcedures]
