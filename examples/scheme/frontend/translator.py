"""Turns the core language into Ingot IR.

A procedure becomes a closure of its free variables, and every call of one of the program's own is
indirect. Finding the known calls, inlining and laying out closures are left to Ingot.
"""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from typing import Callable

from ingot.v1 import ir_pb2 as ir

from . import stubs, tree
from .builder import ANY, BOOL, Block, FunctionBuilder, ModuleBuilder, named, signature
from .constants import FALSE, TRUE, UNBOUND, UNSPECIFIED, Constants
from .data import Position

# The primitives import these from the front end: library procedures, and every literal symbol.
IMPORT_PREFIX = "scheme:"
SYMBOLS = "symbols"


def primitive_signatures(module: ir.Module) -> dict[str, ir.Signature]:
    """The functions that the primitives export, and the foreigns whose names start with `%`."""
    found = {function.name: function.signature for function in module.functions
             if function.linkage == ir.LINKAGE_EXPORTED}
    for foreign in module.foreigns:
        if foreign.name.startswith("%"):
            results = [foreign.result.type] if foreign.HasField("result") else []
            found[foreign.name] = ir.Signature(params=[param.type for param in foreign.params],
                                               results=results)
    return found


def imported_procedures(module: ir.Module) -> list[str]:
    return [item.name.removeprefix(IMPORT_PREFIX) for item in module.globals
            if item.name.startswith(IMPORT_PREFIX)]


@dataclass
class Functions:
    """The functions of one procedure."""

    stub: str
    clauses: list[str]


@dataclass
class ClosureSet:
    type: ir.Type
    captured: dict[tree.Variable, int]
    members: dict[tree.Variable, Functions]


class Translator:
    def __init__(self, primitives: ir.Module, wants_markers: bool) -> None:
        self.wants_markers = wants_markers
        self.module = ModuleBuilder(primitives)
        self.types = self.module.types
        self.constants = Constants(self.module)
        self.primitives = primitive_signatures(primitives)
        self.foreigns = {foreign.name for foreign in primitives.foreigns}
        self.no_captures = ClosureSet(self.types["Nothing"], {}, {})
        self.functions: dict[tree.Lambda, Functions] = {}
        self.globals: dict[tree.Global, ir.Operand] = {}
        self.waiting: deque[tuple[tree.Clause, tree.Lambda, str, ClosureSet]] = deque()

    def type_of(self, variable: tree.Variable) -> ir.Type:
        return self.types["Box"] if variable.is_assigned else ANY

    def declare(self, procedure: tree.Lambda, closures: ClosureSet) -> Functions:
        if procedure not in self.functions:
            names = [self.module.unique(procedure.name) for _ in procedure.clauses]
            stub = self.module.unique(f"{procedure.name}.stub")
            self.functions[procedure] = Functions(stub, names)
            complaint = self.constants.message(f"{procedure.name}: wrong number of arguments:")
            stubs.write_stub(self.module, stub, procedure, closures.type, names, complaint)
            self.waiting += ((clause, procedure, name, closures)
                             for clause, name in zip(procedure.clauses, names))
        return self.functions[procedure]

    def static_closure(self, procedure: tree.Lambda) -> ir.Operand:
        stub = self.declare(procedure, self.no_captures).stub
        return self.constants.wrap(self.module.add_global(
            f"{procedure.name}.closure", self.types["Procedure"], ir.Global.CLOSURE,
            [named("no_captures")], function=stub), f"{procedure.name}.value")

    def global_operand(self, target: tree.Global) -> ir.Operand:
        """The procedure that it always is, or else the box that holds it."""
        if target not in self.globals:
            procedure = target.procedure()
            self.globals[target] = self.static_closure(procedure) if procedure else (
                self.module.add_global(target.name, self.types["Box"], ir.Global.OBJECT, [UNBOUND]))
        return self.globals[target]

    def program(self, main: tree.Lambda, builtins: dict[str, tree.Global]) -> ir.Module:
        module = self.module.module
        for function in module.functions:
            function.linkage = ir.LINKAGE_LOCAL
        provided = {IMPORT_PREFIX + name: self.global_operand(builtins[name])
                    for name in imported_procedures(module)}
        provided["program"] = self.static_closure(main)
        while self.waiting:
            clause, procedure, name, closures = self.waiting.popleft()
            BodyTranslator(self, procedure, clause, name, closures).tail(clause.body)
        provided[SYMBOLS] = self.constants.all_symbols()
        for item in module.globals:
            if item.linkage == ir.LINKAGE_IMPORTED:
                item.linkage = ir.LINKAGE_LOCAL
                item.operands.append(provided[item.name])
        return module


class BodyTranslator:
    """Writes the function of one clause."""

    def __init__(self, program: Translator, procedure: tree.Lambda, clause: tree.Clause, name: str,
                 closures: ClosureSet) -> None:
        self.program = program
        self.module = program.module
        self.types = program.types
        self.closures = closures
        parameters = clause.parameters()
        shape = signature(closures.type, *[ANY] * len(parameters))
        self.code = FunctionBuilder(self.module, name, shape, procedure.position)
        self.captures, *arguments = self.code.entry.params
        self.variables: dict[tree.Variable, ir.Operand] = {}
        self.unwinding: Block | None = None
        # The library has no markers, so a profile charges its time to its callers.
        self.marker: int | None = None
        if program.wants_markers and not procedure.is_builtin:
            self.marker = len(self.module.module.source_functions)
            self.module.module.source_functions.add(name=procedure.name,
                                                    position=self.code.position)
            self.code.emit("enter", source_function=self.marker)
        for variable, argument in zip(parameters, arguments):
            self.bind(variable, argument)

    # ---- Calls.

    def at(self, where: Position) -> None:
        self.code.position = self.module.position(where)

    def leave(self) -> None:
        if self.marker is not None:
            self.code.emit("leave", source_function=self.marker)

    def aside(self, block: Block, write: Callable[[], object]) -> Block:
        current, self.code.current = self.code.current, block
        write()
        self.code.current = current
        return block

    def handler(self) -> list[ir.Edge]:
        """An escape must close the marker on its way out."""
        if self.marker is None:
            return []

        def unwind() -> None:
            self.leave()
            self.code.emit("raise", self.code.current.params)

        self.unwinding = self.unwinding or self.aside(self.code.block(ANY), unwind)
        return [self.unwinding.edge()]

    def invoke(self, function: str, operands: list[ir.Operand], shape: ir.Signature,
               is_tail: bool = False) -> list[ir.Operand]:
        """Calls a function, or without a name the first operand."""
        op = "call" if function else "call_indirect"
        if is_tail:
            self.leave()
            self.code.emit(f"tail_{op}", operands, function=function)
            return []
        after = self.code.block(*shape.results)
        self.code.emit(op, operands, [after.edge(), *(self.handler() if shape.may_raise else [])],
                       function=function)
        self.code.current = after
        return after.params

    def helper(self, name: str, *operands: ir.Operand) -> ir.Operand:
        return self.invoke(name, list(operands), self.program.primitives[name])[0]

    def unwrap(self, value: ir.Operand, wanted: ir.Type, user: str) -> ir.Operand:
        kind = self.module.type_name(wanted)
        if kind == "any":
            return value
        noun = {"f64": "number", "i32": "fixnum", "i64": "fixnum", "ptr": "fixnum"}.get(kind, kind)
        complaint = self.program.constants.message(f"{user.lstrip('%')}: not a {noun.lower()}:")
        if not wanted.HasField("defined"):
            return self.helper(f"%unwrap.{kind}", value, complaint)

        def fail() -> None:
            self.invoke("fail", [complaint, value], ir.Signature(may_raise=True))
            self.code.emit("unreachable")

        success = self.code.block(wanted)
        failure = self.aside(self.code.block(), fail)
        self.code.emit("any.cast", [value], [success.edge(), failure.edge()], type=wanted)
        self.code.current = success
        return success.params[0]

    def wrap(self, results: list[ir.Operand], shape: ir.Signature) -> ir.Operand:
        if not results:
            return UNSPECIFIED
        kind = self.module.type_name(shape.results[0])
        if kind == "any":
            return results[0]
        if kind == "bool":
            return self.code.value("select", ANY, [results[0], TRUE, FALSE])
        if shape.results[0].HasField("defined"):
            return self.code.value("any.from", ANY, results)
        return self.helper(f"%wrap.{kind}", results[0])

    def primitive(self, node: tree.Primitive, is_tail: bool = False) -> list[ir.Operand]:
        shape = self.program.primitives[node.name]
        values = [self.value(argument) for argument in node.arguments]
        self.at(node.position)
        operands = [self.unwrap(value, wanted, node.name)
                    for value, wanted in zip(values, shape.params)]
        if node.name not in self.program.foreigns:
            return self.invoke(node.name, operands, shape, is_tail)
        if shape.results:
            return [self.code.value("ccall", shape.results[0], operands, foreign=node.name)]
        self.code.emit("ccall", operands, foreign=node.name)
        return []

    @staticmethod
    def library_clause(node: tree.Call) -> tuple[tree.Lambda, int] | None:
        if isinstance(node.callee, tree.Global) and node.callee.is_builtin:
            if procedure := node.callee.procedure():
                for index, clause in enumerate(procedure.clauses):
                    if clause.accepts(len(node.arguments)):
                        return procedure, index
        return None

    def open_coded(self, node: tree.Node) -> tree.Node:
        """A call of a library procedure that only passes its arguments to a primitive is that."""
        if isinstance(node, tree.Call) and (found := self.library_clause(node)):
            clause = found[0].clauses[found[1]]
            assert isinstance(clause.body, tree.Sequence)
            first, *others = clause.body.steps
            if (isinstance(first, tree.Primitive) and not others and not clause.rest
                    and first.arguments == clause.required):
                return tree.Primitive(first.name, node.arguments, node.position)
        return node

    def call(self, node: tree.Call, is_tail: bool) -> list[ir.Operand]:
        found = self.library_clause(node)
        callee = UNSPECIFIED if found else self.value(node.callee)
        values = [self.value(argument) for argument in node.arguments]
        self.at(node.position)
        if not found:
            procedure = self.unwrap(callee, self.types["Procedure"], "call")
            operands = [procedure, *stubs.pack(self.module, self.code, values)]
            return self.invoke("", operands, signature(), is_tail)
        clause = found[0].clauses[found[1]]
        if clause.rest:
            required = len(clause.required)
            values[required:] = [stubs.make_list(self.module, self.code, values[required:])]
        function = self.program.declare(found[0], self.program.no_captures).clauses[found[1]]
        return self.invoke(function, [named("no_captures"), *values], signature(), is_tail)

    # ---- Variables and closures.

    def bind(self, variable: tree.Variable, value: ir.Operand) -> None:
        self.variables[variable] = (
            self.code.value("new", self.types["Box"], [value]) if variable.is_assigned else value)

    def closure(self, functions: Functions, captures: ir.Operand) -> ir.Operand:
        made = self.code.value("closure", self.types["Procedure"], [captures],
                               function=functions.stub)
        return self.code.value("any.from", ANY, [made])

    def place(self, variable: tree.Variable | tree.Global) -> ir.Operand:
        """Its value, or its box."""
        if isinstance(variable, tree.Global):
            return self.program.global_operand(variable)
        if variable in self.variables:
            return self.variables[variable]
        if variable in self.closures.members:
            return self.closure(self.closures.members[variable], self.captures)
        return self.code.value("get", self.program.type_of(variable), [self.captures],
                               field=self.closures.captured[variable])

    def make_closures(self,
                      procedures: list[tuple[tree.Variable, tree.Lambda]]) -> list[ir.Operand]:
        own = dict(procedures)
        free = {variable: None for procedure in own.values() for variable in procedure.free
                if variable not in own}
        closures = ClosureSet(
            self.module.captures(procedures[0][1].name, map(self.program.type_of, free)),
            {variable: index for index, variable in enumerate(free)}, {})
        for variable, procedure in procedures:
            closures.members[variable] = self.program.declare(procedure, closures)
        captures = self.code.value("new", closures.type, [self.place(item) for item in free])
        return [self.closure(functions, captures) for functions in closures.members.values()]

    # ---- Expressions: for their value, as a test, and in tail position.

    def value(self, node: tree.Node) -> ir.Operand:
        node = self.open_coded(node)
        match node:
            case tree.Constant():
                return self.program.constants.of(node.value)
            case tree.Variable():
                place = self.place(node)
                return self.code.value("get", ANY, [place]) if node.is_assigned else place
            case tree.Global():
                if node.procedure():
                    return self.place(node)
                if node.is_builtin:
                    return self.code.value("get", ANY, [self.place(node)])
                complaint = self.program.constants.message(f"{node.name} has no value yet")
                return self.helper("%read-global", self.place(node), complaint)
            case tree.Assign():
                if isinstance(node.target, tree.Variable) or not node.target.procedure():
                    value = self.value(node.value)
                    self.code.emit("set", [self.place(node.target), value])
            case tree.Bind():
                self.bind(node.variable, self.value(node.value))
            case tree.BindProcedures():
                closures = self.make_closures(node.procedures)
                self.variables.update(zip(dict(node.procedures), closures))
            case tree.Lambda():
                return self.make_closures([(tree.Variable(node.name, 0), node)])[0]
            case tree.Call():
                return self.call(node, False)[0]
            case tree.Primitive():
                return self.wrap(self.primitive(node), self.program.primitives[node.name])
            case tree.MakeSequence():
                elements = [self.value(element) for element in node.elements]
                sequence = self.code.value("seq.of", self.types[node.type_name], elements)
                return self.code.value("any.from", ANY, [sequence])
            case tree.Sequence():
                return [self.value(step) for step in node.steps][-1]
            case _:
                join = self.code.block(ANY)
                self.choose(node, lambda last: self.code.jump(join, self.value(last)),
                            lambda value: self.code.jump(join, value))
                self.code.current = join
                return join.params[0]
        return UNSPECIFIED

    def choose(self, node: tree.If | tree.Or, finish: Callable[[tree.Node], None],
               give: Callable[[ir.Operand], None]) -> None:
        """Ends each path with `finish` of an expression, or with `give` of a value."""
        if isinstance(node, tree.If):
            arms = self.code.block(), self.code.block()
            self.test(node.test, *arms)
            for block, arm in zip(arms, (node.then, node.otherwise)):
                self.code.current = block
                finish(arm)
            return
        for choice in node.choices[:-1]:
            found, following = self.code.block(), self.code.block()
            value = self.test_keeping(choice, found, following)
            self.code.current = found
            give(value)
            self.code.current = following
        finish(node.choices[-1])

    def test_keeping(self, node: tree.Node, then: Block, otherwise: Block) -> ir.Operand:
        """Branches on an expression, and gives the value that it has if it is true."""
        node = self.open_coded(node)
        if isinstance(node, tree.Primitive) and BOOL in self.program.primitives[node.name].results:
            self.code.branch(self.primitive(node)[0], then, otherwise)
            return TRUE
        value = self.value(node)
        self.code.branch(self.code.value("same", BOOL, [value, FALSE]), otherwise, then)
        return value

    def test(self, node: tree.Node, then: Block, otherwise: Block) -> None:
        match node:
            case tree.Constant():
                self.code.jump(otherwise if node.value is False else then)
            case tree.Primitive(name="not"):
                self.test(node.arguments[0], otherwise, then)
            case tree.If() | tree.Or():
                self.choose(node, lambda last: self.test(last, then, otherwise),
                            lambda _: self.code.jump(then))
            case tree.Sequence():
                for step in node.steps[:-1]:
                    self.value(step)
                self.test(node.steps[-1], then, otherwise)
            case _:
                self.test_keeping(node, then, otherwise)

    def give(self, value: ir.Operand) -> None:
        self.leave()
        self.code.emit("return", [value])

    def tail(self, node: tree.Node) -> None:
        node = self.open_coded(node)
        match node:
            case tree.Call():
                self.call(node, True)
            case tree.Primitive(name="%call"):
                self.primitive(node, True)
            case tree.If() | tree.Or():
                self.choose(node, self.tail, self.give)
            case tree.Sequence():
                for step in node.steps[:-1]:
                    self.value(step)
                self.tail(node.steps[-1])
            case _:
                self.give(self.value(node))
