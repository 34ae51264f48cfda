"""Literal data as globals. primitives.ing says how values are represented."""

from typing import Iterable

from ingot.v1 import ir_pb2 as ir

from .builder import ANY, ModuleBuilder, integer, named
from .data import Char, Datum, Form, Symbol, Unspecified, Vector

FALSE, TRUE, NULL = named("false"), named("true"), named("null")
UNSPECIFIED, UNBOUND = named("unspecified"), named("unbound")


class Constants:
    def __init__(self, module: ModuleBuilder) -> None:
        self.module = module
        self.made: dict[object, ir.Operand] = {}
        self.symbols: list[ir.Operand] = []
        self.messages: dict[str, ir.Operand] = {}

    def wrap(self, value: ir.Operand, name: str = "constant") -> ir.Operand:
        return self.module.add_global(name, ANY, ir.Global.ANY, [value])

    def make(self, type_name: str, kind: ir.Global.Kind, parts: Iterable[ir.Operand] = (),
             data: bytes = b"") -> ir.Operand:
        return self.module.add_global(type_name.lower(), self.module.types[type_name], kind, parts,
                                      data=data)

    def string(self, text: str) -> ir.Operand:
        return self.make("String", ir.Global.SEQUENCE, [integer(ord(letter)) for letter in text])

    def message(self, text: str) -> ir.Operand:
        """The text of an error, as `fail` takes it."""
        if text not in self.messages:
            self.messages[text] = self.make("Bytevector", ir.Global.BYTES, data=text.encode())
        return self.messages[text]

    def of(self, datum: Datum) -> ir.Operand:
        """The datum as an `any`."""
        if isinstance(datum, bool):
            return TRUE if datum else FALSE
        if isinstance(datum, Unspecified):
            return UNSPECIFIED
        key: object = datum if isinstance(datum, (Form, Vector)) else (
            datum.name,) if isinstance(datum, Symbol) else repr(datum)
        if key not in self.made:
            self.made[key] = self.build(datum)
        return self.made[key]

    def build(self, datum: Datum) -> ir.Operand:
        if isinstance(datum, int):
            return self.wrap(integer(datum << 1), f"'{datum}")
        if isinstance(datum, Char):
            return self.wrap(integer(datum.code << 7 | 15), f"'char.{datum.code}")
        if isinstance(datum, float):
            return self.wrap(self.make("Flonum", ir.Global.OBJECT, [ir.Operand(real=datum)]))
        if isinstance(datum, str):
            return self.wrap(self.string(datum))
        if isinstance(datum, bytes):
            return self.wrap(self.make("Bytevector", ir.Global.BYTES, data=datum))
        if isinstance(datum, Symbol):
            symbol = self.make("Symbol", ir.Global.OBJECT, [self.string(datum.name)])
            self.symbols.append(self.wrap(symbol, f"'{datum.name}"))
            return self.symbols[-1]
        if isinstance(datum, Vector):
            return self.wrap(self.make("Vector", ir.Global.SEQUENCE, map(self.of, datum.items)))
        assert isinstance(datum, Form)
        result = NULL if datum.tail is None else self.of(datum.tail)
        for item in reversed(datum.items):
            result = self.wrap(self.make("Pair", ir.Global.OBJECT, [self.of(item), result]))
        return result

    def all_symbols(self) -> ir.Operand:
        return self.wrap(self.make("Vector", ir.Global.SEQUENCE, self.symbols))
