"""How a procedure that the caller does not know takes its arguments.

Every procedure value has one signature: the number of arguments, the first four, and a list of the
others. Its function is a stub, which checks the number and calls the clause that takes it.
"""

from ingot.v1 import ir_pb2 as ir

from . import tree
from .builder import ANY, BOOL, I64, FunctionBuilder, ModuleBuilder, integer, named, signature
from .constants import NULL

DIRECT_ARGUMENTS = 4


def cons(module: ModuleBuilder, code: FunctionBuilder, head: ir.Operand,
         tail: ir.Operand) -> ir.Operand:
    return code.value("any.from", ANY, [code.value("new", module.types["Pair"], [head, tail])])


def make_list(module: ModuleBuilder, code: FunctionBuilder, items: list[ir.Operand]) -> ir.Operand:
    result = NULL
    for item in reversed(items):
        result = cons(module, code, item, result)
    return result


def pack(module: ModuleBuilder, code: FunctionBuilder,
         values: list[ir.Operand]) -> list[ir.Operand]:
    direct = (values + [named("nothing")] * DIRECT_ARGUMENTS)[:DIRECT_ARGUMENTS]
    return [integer(len(values)), *direct, make_list(module, code, values[DIRECT_ARGUMENTS:])]


def gather_rest(module: ModuleBuilder, code: FunctionBuilder, first: int) -> ir.Operand:
    """The list of the arguments from `first` on, which is a direct one."""
    _, count, *direct, more = code.entry.params
    # The block for a count takes the list of the arguments from that count on.
    blocks = {start: code.block(ANY) for start in range(first, DIRECT_ARGUMENTS + 1)}
    cases = [blocks[start].edge(NULL, case=start) for start in range(first, DIRECT_ARGUMENTS)]
    code.emit("switch", [count], [*cases, blocks[DIRECT_ARGUMENTS].edge(more)])
    for start in range(DIRECT_ARGUMENTS, first, -1):
        code.current = blocks[start]
        code.jump(blocks[start - 1], cons(module, code, direct[start - 1], code.current.params[0]))
    code.current = blocks[first]
    return code.current.params[0]


def write_stub(module: ModuleBuilder, name: str, procedure: tree.Lambda, captures: ir.Type,
               functions: list[str], complaint: ir.Operand) -> None:
    code = FunctionBuilder(module, name, signature(captures, I64, *[ANY] * (DIRECT_ARGUMENTS + 1)),
                           procedure.position)
    code.function.is_stub = True
    own, count, *direct, more = code.entry.params
    for clause, function in zip(procedure.clauses, functions):
        required = len(clause.required)
        fits = code.value("sle" if clause.rest else "eq", BOOL, [integer(required), count])
        taken, following = code.block(), code.block()
        code.branch(fits, taken, following)
        code.current = taken
        arguments, rest = direct[:required], more
        while len(arguments) < required:
            pair = code.value("any.assume", module.types["Pair"], [rest])
            arguments.append(code.value("get", ANY, [pair], field=0))
            rest = code.value("get", ANY, [pair], field=1)
        if clause.rest:
            arguments.append(
                rest if required >= DIRECT_ARGUMENTS else gather_rest(module, code, required))
        code.emit("tail_call", [own, *arguments], function=function)
        code.current = following
    code.emit("tail_call", [complaint, count], function="fail.count")
