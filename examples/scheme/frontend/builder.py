"""Helpers for writing the messages of ir.proto."""

from dataclasses import dataclass, field
from typing import Iterable, Sequence

from ingot.v1 import ir_pb2 as ir

from .data import Position

ANY = ir.Type(primitive=ir.Type.ANY)
BOOL = ir.Type(primitive=ir.Type.BOOL)
I64 = ir.Type(primitive=ir.Type.I64)


def named(name: str) -> ir.Operand:
    return ir.Operand(global_name=name)


def integer(value: int) -> ir.Operand:
    return ir.Operand(integer=value)


def signature(*params: ir.Type) -> ir.Signature:
    """Every procedure gives one value, and may be left by an escape."""
    return ir.Signature(params=params, results=[ANY], may_raise=True, raised=[ANY])


class ModuleBuilder:
    """Adds to the module of the primitives."""

    def __init__(self, module: ir.Module) -> None:
        self.module = module
        self.types = {definition.name: ir.Type(defined=index)
                      for index, definition in enumerate(module.types)}
        self.taken = {*self.types, *(item.name for item in module.functions),
                      *(item.name for item in module.globals)}

    def unique(self, wanted: str) -> str:
        name = wanted.replace("\0", "") or "unnamed"
        while name in self.taken:
            name = f"{name}.{len(self.taken)}"
        self.taken.add(name)
        return name

    def type_name(self, of: ir.Type) -> str:
        if of.HasField("defined"):
            return str(self.module.types[of.defined].name)
        return {ir.Type.ANY: "any", ir.Type.BOOL: "bool", ir.Type.I32: "i32", ir.Type.I64: "i64",
                ir.Type.F64: "f64", ir.Type.PTR: "ptr"}[of.primitive]

    def captures(self, name: str, fields: Iterable[ir.Type]) -> ir.Type:
        self.module.types.append(ir.TypeDefinition(
            name=self.unique(f"{name}.captures"),
            captures=ir.Fields(fields=[ir.Field(type=field) for field in fields])))
        return ir.Type(defined=len(self.module.types) - 1)

    def add_global(self, name: str, of: ir.Type, kind: ir.Global.Kind,
                   operands: Iterable[ir.Operand] = (), function: str = "",
                   data: bytes = b"") -> ir.Operand:
        name = self.unique(name)
        self.module.globals.append(ir.Global(name=name, type=of, kind=kind, operands=operands,
                                             function=function, data=data))
        return named(name)

    def position(self, where: Position) -> ir.Position:
        files = self.module.source_files
        if where.source.name not in files:
            files.append(where.source.name)
        return ir.Position(file=list(files).index(where.source.name), line=where.line,
                           column=where.column)


@dataclass
class Block:
    index: int
    params: list[ir.Operand] = field(default_factory=list)

    def edge(self, *args: ir.Operand, case: int | None = None) -> ir.Edge:
        return ir.Edge(block=self.index, args=args, case_value=case)


class FunctionBuilder:
    """Appends instructions to the current block of one function."""

    def __init__(self, module: ModuleBuilder, name: str, shape: ir.Signature,
                 where: Position) -> None:
        self.position = module.position(where)
        self.function = module.module.functions.add(name=name, signature=shape,
                                                    position=self.position)
        self.variables = 0
        self.entry = self.current = self.block(*shape.params)

    def block(self, *params: ir.Type) -> Block:
        first, self.variables = self.variables, self.variables + len(params)
        self.function.blocks.add(
            params=[ir.Variable(id=number, type=of) for number, of in enumerate(params, first)])
        return Block(len(self.function.blocks) - 1,
                     [ir.Operand(variable=number) for number in range(first, self.variables)])

    def emit(self, op: str, operands: Sequence[ir.Operand] = (), edges: Sequence[ir.Edge] = (),
             **immediates: object) -> ir.Instruction:
        added: ir.Instruction = self.function.blocks[self.current.index].instructions.add(
            op=op, operands=operands, edges=edges, position=self.position, **immediates)
        return added

    def value(self, op: str, of: ir.Type, operands: Sequence[ir.Operand] = (),
              **immediates: object) -> ir.Operand:
        result = ir.Variable(id=self.variables, type=of)
        self.variables += 1
        self.emit(op, operands, (), result=result, **immediates)
        return ir.Operand(variable=result.id)

    def jump(self, target: Block, *args: ir.Operand) -> None:
        self.emit("jump", edges=[target.edge(*args)])

    def branch(self, condition: ir.Operand, then: Block, otherwise: Block) -> None:
        self.emit("switch", [condition], [then.edge(case=1), otherwise.edge()])
