"""Families of valid inputs that may cost a compiler more than their size suggests: deep, wide,
dense and mutually recursive ones. bench/pass_scaling.py measures them."""

import dataclasses
from collections.abc import Callable


@dataclasses.dataclass(frozen=True)
class Family:
    file_name: str
    content: Callable[[int], bytes]  # Its size is about proportional to n.
    n: int  # A search takes this and ten times as much.
    command: str  # Of `ingot`.
    flags: tuple[str, ...]
    # Why the cost must grow faster than the input, if it must. Only a server's limits bound these.
    excuse: str

    def arguments(self, path: str, output: str) -> list[str]:
        """For `ingot`, in a folder that it may write to. `output` has no extension."""
        return [self.command, path, *self.flags, "-o", output]


FAMILIES: dict[str, Family] = {}

Writer = Callable[[int], str | bytes]


def family(n: int, command: str = "compile", *flags: str, extension: str = "ing",
           excuse: str = "") -> Callable[[Writer], Writer]:
    def add(write: Writer) -> Writer:
        def content(size: int) -> bytes:
            written = write(size)
            return written.encode() if isinstance(written, str) else written
        name = write.__name__.replace("_", "-")
        FAMILIES[name] = Family(f"{name}.{extension}", content, n, command, flags, excuse)
        return write
    return add


def each(n: int, part: Callable[[int], str], between: str = "\n") -> str:
    return between.join(map(part, range(n)))


def times(n: int, word: str) -> str:
    return ", ".join([word] * n)


ONLY_CONVERT = ("opt", "--passes", "")
CELLS = "type Cell = record(mut i64)\nimport func @fresh() -> Cell\nimport func @touch(Cell)\n"
PRELUDE = """
type List = sum { Nil, Cons(i64, List) }
alias Pair = record(i64, i64)
foreign @work(i64)
import func @use(List) -> i64 raises ()
"""
HEAD = "export func @f(%x: i64, %list: List) -> i64 raises () {\n  local $last: i64\n"
TAIL = "overflow:\n  raise\n}\n"


# ---- Control flow.

@family(300)
def long_chain(n: int) -> str:
    """Diamonds one after another, each with a call, and then blocks that only jump."""
    links = "".join(f"""
link{i}(%a{i}: i64, %l{i}: List):
  %c{i} = copy %a{i}
  %far{i} = mul %x, {i}
  %t{i} = slt %c{i}, %far{i}
  if %t{i} then left{i} else right{i}
left{i}:
  %n{i}: List = new[Cons] %c{i}, %l{i}
  %r{i} = call @use(%n{i})
  local.set[$last] %r{i}
  jump link{i + 1}(%r{i}, %n{i})
right{i}:
  %g{i} = local.get[$last]
  sadd_checked %g{i}, 1 to link{i + 1}(%l{i}) else overflow""" for i in range(n))
    hops = "".join(f"hop{i}(%h{i}: i64):\n  jump hop{i + 1}(%h{i})\n" for i in range(n))
    return (f"{PRELUDE}{HEAD}  jump link0(%x, %list){links}\nlink{n}(%end: i64, %rest: List):\n"
            f"  jump hop0(%end)\n{hops}hop{n}(%result: i64):\n  return %result\n{TAIL}")


@family(300)
def wide_switch(n: int) -> str:
    """A switch whose every arm allocates, and sends a constant to a second switch."""
    def cases(prefix: str) -> str:
        return ", ".join(f"{3 * i}: {prefix}{i}" for i in range(n))
    arms = "".join(f"""
arm{i}:
  %n{i}: List = new[Cons] {i}, %list
  %r{i} = call @use(%n{i})
  local.set[$last] %r{i}
  jump second({3 * (n - 1 - i)})
other{i}:
  %g{i} = local.get[$last]
  %p{i}: Pair = new %g{i}, {i}
  jump done(%p{i})""" for i in range(n))
    return (f"{PRELUDE}{HEAD}  switch %x {{ {cases('arm')}, default: second(%x) }}\n"
            f"second(%y: i64):\n  switch %y {{ {cases('other')}, default: overflow }}{arms}\n"
            f"done(%pair: Pair):\n  %result = get[0] %pair\n  return %result\n{TAIL}")


@family(100)
def deep_nest(n: int) -> str:
    """Loops inside each other, each with an invariant, an allocation and its test at the end."""
    loops = "".join(f"""
head{i}(%l{i}: List):
  %k{i} = mul %x, {i}
  %n{i}: List = new[Cons] %k{i}, %l{i}
  jump head{i + 1}(%n{i})
latch{i}(%m{i}: List):
  %g{i} = local.get[$last]
  %s{i} = sadd_checked %g{i}, 1 else overflow
  local.set[$last] %s{i}
  %t{i} = slt %s{i}, %x
  if %t{i} then head{i}(%m{i}) else latch{i - 1 if i else '_end'}(%m{i})""" for i in range(n))
    return (f"{PRELUDE}{HEAD}  jump head0(%list){loops}\nhead{n}(%in: List):\n"
            f"  jump latch{n - 1}(%in)\nlatch_end(%out: List):\n  tail_call @use(%out)\n{TAIL}")


@family(300)
def many_functions(n: int) -> str:
    """A chain of functions that are called once, each of which also calls a small one."""
    functions = "".join(f"""
func @f{i}(%pair: Pair, %list: List) -> i64 raises () {{
  local $last: i64
  %a = get[0] %pair
  %b = call @small(%a)
  local.set[$last] %b
  switch %b {{ 0: done(0), default: more }}
more:
  %next: Pair = new %b, {i}
  %longer: List = new[Cons] %b, %list
  %c = call @f{i + 1}(%next, %longer)
  %g = local.get[$last]
  sadd_checked %c, %g to done else overflow
done(%result: i64):
  return %result
{TAIL}""" for i in range(n))
    return (f"{PRELUDE}func @small(%x: i64) -> i64 {{\n  ccall @work(%x)\n  return %x\n}}\n"
            f"{functions}"
            f"func @f{n}(%pair: Pair, %list: List) -> i64 raises () {{\n"
            f"  tail_call @use(%list)\n}}\n"
            f"{HEAD}  %pair: Pair = new %x, %x\n  tail_call @f0(%pair, %list)\n}}\n")


@family(300)
def irreducible_ladder(n: int) -> str:
    """Rungs that lead up and down, and can be entered at any height."""
    rungs = each(n, lambda i: f"""rung{i}(%a{i}: i64):
  %b{i} = mul %a{i}, %x
  %t{i} = slt %b{i}, {i}
  if %t{i} then rung{max(i - 1, 0)}(%b{i}) else rung{i + 1}(%a{i})""")
    ways_in = each(n, lambda i: f"{i}: rung{i}(%x)", ", ")
    return (f"export func @f(%x: i64) -> i64 {{\n  switch %x {{ {ways_in}, default: rung0(1) }}\n"
            f"{rungs}\nrung{n}(%top: i64):\n  return %top\n}}\n")


@family(400)
def dense_graph(n: int) -> str:
    """Every block can go to every other."""
    count = int((10 * n) ** 0.5)

    def block(i: int) -> str:
        cases = each(count, lambda to: f"{to}: state{to}(%next{i})", ", ")
        return (f"state{i}(%at{i}: i64):\n  %next{i} = ccall @step(%at{i})\n"
                f"  switch %next{i} {{ {cases}, default: done }}")
    return ("foreign @step(i64) -> i64\nexport func @f(%x: i64) {\n  jump state0(%x)\n"
            f"{each(count, block)}\ndone:\n  return\n}}\n")


@family(1000)
def decided_switches(n: int) -> str:
    """Empty blocks that switch on what the last one passed, which threading follows."""
    hops = each(n, lambda i: f"hop{i}(%k{i}: i64):\n"
                f"  switch %k{i} {{ {i}: hop{i + 1}({i + 1}), default: hop{i + 1}(%k{i}) }}")
    return (f"export func @f(%x: i64) -> i64 {{\n  jump hop0(%x)\n{hops}\n"
            f"hop{n}(%last: i64):\n  return %last\n}}\n")


@family(300)
def chained_bounds(n: int) -> str:
    """Each comparison may follow from all those above it."""
    steps = each(n, lambda i: f"""step{i}:
  %v{i + 1} = sadd_checked %v{i}, 1 else out
  %t{i} = slt %v{i + 1}, %limit
  if %t{i} then step{i + 1} else out""")
    return (f"export func @f(%v0: i64, %limit: i64) -> i64 {{\n  jump step0\n{steps}\n"
            f"step{n}:\n  return %v{n}\nout:\n  return 0\n}}\n")


@family(100)
def nest_of_peelable_loops(n: int) -> str:
    """Small loops with a rare call, whose values are used later, at the bottom of a deep nest."""
    heads = each(n, lambda i: f"head{i}:\n  if %c then head{i + 1} else tail{i}")
    tails = each(n, lambda i: f"tail{i + 1}:\n  ccall @work({i})\n  jump head{i}")
    loops = each(n, lambda i: f"""loop{i}(%i{i}: i64):
  %v{i} = get[0] %cell
  %j{i} = add %i{i}, %v{i}
  switch %j{i} {{ 0: slow{i}, 1: loop{i + 1}(%v{i}), default: loop{i}(%j{i}) }}
slow{i}:
  call @touch(%cell) to loop{i}(%j{i})""")
    return (f"{CELLS}foreign @work(i64)\nexport func @f(%c: bool, %cell: Cell) {{\n  jump head0\n"
            f"{heads}\nhead{n}:\n  jump loop0(0)\n{loops}\nloop{n}(%last: i64):\n  jump tail{n}\n"
            f"{tails}\ntail0:\n  return\n}}\n")


@family(900)
def early_returns(n: int) -> str:
    """A long function with a way out at every step, beside an exit of many values."""
    width = 300
    steps = each(n, lambda i: f"step{i}:\n  switch %x {{ {7 * i}: out{i}, default: step{i + 1} }}\n"
                 f"out{i}:\n  return {i}")
    return (f"import func @wide({times(width, 'i64')}) -> i64\n"
            f"export func @f(%c: bool, %x: i64) -> i64 {{\n"
            f"  if %c then step0 else join({times(width, '%x')})\n{steps}\n"
            f"step{n}:\n  jump join({each(width, str, ', ')})\n"
            f"join({each(width, lambda i: f'%p{i}: i64', ', ')}):\n"
            f"  tail_call @wide({each(width, lambda i: f'%p{i}', ', ')})\n}}\n")


@family(900)
def far_exits(n: int) -> str:
    """Each step of a long chain can leave for a block of its own, which the entry reaches too."""
    steps = each(n, lambda i: f"step{i}:\n  %v{i} = ccall @step({i})\n"
                 f"  switch %v{i} {{ 0: out{i}, default: step{i + 1} }}\nout{i}:\n  return {i}")
    cases = each(n, lambda i: f"{i}: out{i}", ", ")
    return ("foreign @step(i64) -> i64\nexport func @f(%x: i64) -> i64 {\n"
            f"  switch %x {{ {cases}, default: step0 }}\n{steps}\nstep{n}:\n  return -1\n}}\n")


# ---- Many values that are live at once.

@family(350)
def locals_in_a_nest(n: int) -> str:
    """Every local needs a parameter at the header of every loop."""
    locals_ = each(n, lambda i: f"  local $sum{i}: i64")
    heads = each(n, lambda i: f"head{i}:\n  %t{i} = ccall @again()\n"
                 f"  if %t{i} then head{i + 1} else {f'head{i - 1}' if i else 'done'}")
    sums = each(n, lambda i: f"  %a{i} = local.get[$sum{i}]\n  %v{i + 1} = add %a{i}, %v{i}\n"
                f"  local.set[$sum{i}] %v{i + 1}")
    return (f"foreign @again() -> bool\nexport func @f(%v0: i64) -> i64 {{\n{locals_}\n"
            f"  jump head0\n{heads}\nhead{n}:\n{sums}\n  jump head{n - 1}\n"
            f"done:\n  %result = local.get[$sum{n - 1}]\n  return %result\n}}\n")


@family(300)
def locals_in_a_switch(n: int) -> str:
    """An interpreter's loop, in which each arm copies one local of many to the next."""
    locals_ = each(n + 1, lambda i: f"  local $r{i}: Cell")
    arms = each(n, lambda i: f"arm{i}:\n  %v{i} = local.get[$r{i}]\n"
                f"  local.set[$r{i + 1}] %v{i}\n  jump fetch")
    cases = each(n, lambda i: f"{i}: arm{i}", ", ")
    return (f"{CELLS}foreign @opcode() -> i64\nexport func @f(%first: Cell) -> Cell {{\n{locals_}\n"
            f"  local.set[$r0] %first\n  jump fetch\nfetch:\n  %op = ccall @opcode()\n"
            f"  switch %op {{ {cases}, default: done }}\n{arms}\n"
            f"done:\n  %last = local.get[$r{n}]\n  return %last\n}}\n")


@family(600)
def references_across_calls(n: int) -> str:
    return (f"{CELLS}export func @f() {{\n{each(n, lambda i: f'  %c{i} = call @fresh()')}\n"
            f"{each(n, lambda i: f'  call @touch(%c{i})')}\n  return\n}}\n")


@family(600, "compile", "-O0")
def references_across_allocations(n: int) -> str:
    """All the safepoints are in one block."""
    made = each(n, lambda i: f"  %s{i}: Row = seq.new %length")
    return (f"alias Row = seq(mut i64)\nexport func @f(%length: i64) -> seq(Row) {{\n{made}\n"
            f"  %all: seq(Row) = seq.of {each(n, lambda i: f'%s{i}', ', ')}\n  return %all\n}}\n")


@family(600, "compile", "-O0")
def references_across_branches(n: int) -> str:
    loads = each(n, lambda i: f"  %c{i} = seq.get %cells, {i}")
    blocks = each(n, lambda i: f"test{i}:\n  if %c then test{i + 1} else test0")
    stores = each(n, lambda i: f"  set[0] %c{i}, {i}")
    return (f"{CELLS}export func @f(%c: bool, %cells: seq(Cell)) {{\n{loads}\n"
            f"  call @touch(%c0) to test0\n{blocks}\ntest{n}:\n{stores}\n  return\n}}\n")


@family(600)
def numbers_across_branches(n: int) -> str:
    reads = each(n, lambda i: f"  %v{i} = ccall @read()")
    blocks = each(n, lambda i: f"test{i}:\n  %t{i} = ccall @again()\n"
                  f"  if %t{i} then test{i + 1} else test0")
    writes = each(n, lambda i: f"  ccall @write(%v{i})")
    return ("foreign @read() -> i64\nforeign @write(i64)\nforeign @again() -> bool\n"
            f"export func @f() {{\n{reads}\n  jump test0\n{blocks}\ntest{n}:\n{writes}\n"
            "  return\n}\n")


@family(200, excuse="Continuations copy frames, so the references must stay in them.")
def references_across_continuations(n: int) -> str:
    return f"reenters_stacks\n{references_across_calls(n)!s}"


# ---- Calls.

@family(300)
def wide_loop_called_often(n: int) -> str:
    """The callee has hardly an instruction, but many parameters."""
    width = min(n, 3000)
    calls = each(n, lambda i: f"  %v{i + 1} = call @spin(%v{i})")
    return (f"func @spin(%x: i64) -> i64 {{\n  jump turn(%x, {each(width, str, ', ')})\n"
            f"turn({each(width + 1, lambda i: f'%p{i}: i64', ', ')}):\n"
            f"  switch %p0 {{ 0: done, default: turn({each(width, lambda i: f'%p{i + 1}', ', ')}, "
            f"%p0) }}\ndone:\n  return %p1\n}}\n"
            f"export func @f(%v0: i64) -> i64 {{\n{calls}\n  return %v{n}\n}}\n")


@family(150)
def returns_to_a_wide_edge(n: int) -> str:
    """A function with many returns has one call, whose edge passes many values on."""
    cases = each(n, lambda i: f"{i}: out{i}", ", ")
    outs = each(n, lambda i: f"out{i}:\n  return {3 * i}")
    sums = each(n, lambda i: f"  %s{i + 1} = xor %s{i}, %p{i}")
    return (f"func @pick(%x: i64) -> i64 {{\n  switch %x {{ {cases}, default: out0 }}\n{outs}\n}}\n"
            f"export func @f(%x: i64) -> i64 {{\n"
            f"  switch %x {{ 0: join(0, {each(n, str, ', ')}), default: ask }}\n"
            f"ask:\n  call @pick(%x) to join({times(n, '%x')})\n"
            f"join(%s0: i64, {each(n, lambda i: f'%p{i}: i64', ', ')}):\n{sums}\n"
            f"  return %s{n}\n}}\n")


@family(500)
def long_names_inlined(n: int) -> str:
    name = "long" * (5 * n)
    calls = each(n, lambda i: f"  %v{i + 1} = call @square(%v{i})")
    return (f"func @square(%x: i64) -> i64 {{\n  jump {name}\n{name}:\n  %{name} = mul %x, %x\n"
            f"  return %{name}\n}}\n"
            f"export func @f(%v0: i64) -> i64 {{\n{calls}\n  return %v{n}\n}}\n")


@family(300)
def doubling_calls(n: int) -> str:
    """Each function calls the next twice."""
    functions = each(n, lambda i: f"func @f{i}(%x: i64) -> i64 {{\n  %y = call @f{i + 1}(%x)\n"
                     f"  tail_call @f{i + 1}(%y)\n}}")
    last = f"func @f{n}(%x: i64) -> i64 {{\n  %y = mul %x, %x\n  return %y\n}}\n"
    return f"export {functions}\n{last}"


@family(100)
def mutual_recursion(n: int) -> str:
    """One cycle of small functions, which allocate and pass a pair around."""
    return "type Pair = record(i64, i64)\nexport " + each(n, lambda i: f"""\
func @f{i}(%pair: Pair) -> i64 {{
  %a = get[0] %pair
  switch %a {{ {i}: done, default: more }}
more:
  %next: Pair = new {i}, %a
  %b = call @f{(i + 1) % n}(%next)
  %last: Pair = new %b, %a
  tail_call @f{(7 * i + 3) % n}(%last)
done:
  return %a
}}""") + "\n"


@family(500)
def self_calls_with_one_handler(n: int) -> str:
    """Each call looks as if `tail-mod-cons` could make a loop of it."""
    calls = each(n, lambda i: f"  %l{i + 1} = call @f(%l{i}) catch failed")
    return ("type List = sum { Nil, Cons(i64, List) }\nforeign @work(i64)\n"
            f"export func @f(%l0: List) -> List raises () {{\n{calls}\n  return %l{n}\n"
            f"failed:\n{each(n, lambda i: f'  ccall @work({i})')}\n  raise\n}}\n")


# It is laid out already, so it needs the level, which leaves the early passes out.
@family(500, "compile", "-O2")
def lent_addresses(n: int) -> str:
    """One function calls all of a chain of functions, which return an address in an object."""
    calls = each(n, lambda i: f"  %a{i} = call @at{i}(%object)\n  ptr.store %a{i}, {i}")
    chain = each(n, lambda i: f"func @at{i}(%object: ref) -> ptr {{\n"
                 f"  tail_call @at{i + 1}(%object)\n}}")
    return (f"stage laid_out\nexport func @f(%object: ref) {{\n{calls}\n  return\n}}\n{chain}\n"
            f"func @at{n}(%object: ref) -> ptr {{\n  %address = obj.address[8] %object\n"
            "  return %address\n}\n")


@family(400, *ONLY_CONVERT)
def wide_calls_of_constants(n: int) -> str:
    width = min(n, 4000)
    call = f"  call @wide({each(width, str, ', ')})\n"
    return (f"import func @wide({times(width, 'i32')})\n"
            f"export func @f() {{\n{call * max(20, n // 200)}  return\n}}\n")


@family(400, *ONLY_CONVERT)
def wide_results_to_one_block(n: int) -> str:
    width = min(n, 4000)
    calls = each(20 * n, lambda i: f"ask{i}:\n  call @wide() to done catch failed")
    return (f"import func @wide() -> ({times(width, 'i64')}) raises ({times(width, 'i64')})\n"
            f"export func @f() {{\n  jump ask0\n{calls}\n"
            f"done({each(width, lambda i: f'%r{i}', ', ')}):\n  return\n"
            f"failed({each(width, lambda i: f'%e{i}', ', ')}):\n  return\n}}\n")


@family(60, excuse="The text leaves out results, each of which is a value of the module.")
def wide_results_ignored(n: int) -> str:
    calls = "  call @wide()\n" * n
    return (f"import func @wide() -> ({times(min(n, 4000), 'f64')})\n"
            f"export func @f() {{\n{calls}  return\n}}\n")


# ---- Closures.

@family(200, "compile", "-O0")
def large_set_built_often(n: int) -> str:
    members = each(n, lambda i: f"func @member{i}(%env: Env) -> Step {{\n"
                   f"  %next: Step = closure @member{(i + 1) % n}(%env)\n  return %next\n}}")
    builds = each(4 * n, lambda i: f"  %env{i}: Env = new {i}")
    return (f"type Env = captures(i64)\ntype Step = closure() -> Step\n{members}\n"
            f"export func @f() -> Step {{\n{builds}\n  %first: Step = closure @member0(%env0)\n"
            "  return %first\n}\n")


@family(300)
def large_callee_of_many_closures(n: int) -> str:
    """`direct-calls` would copy the callee for each of them."""
    bodies = each(n, lambda i: f"func @add{i}(%env: None, %x: i64) -> i64 {{\n"
                  f"  %y = add %x, {i}\n  return %y\n}}")
    applications = each(n, lambda i: f"  %v{i + 1} = call_indirect %f(%v{i})")
    calls = each(n, lambda i: f"  %f{i}: Fn = closure @add{i}(%env)\n"
                 f"  %v{i + 1} = call @repeat(%f{i}, %v{i})")
    return (f"type None = captures()\ntype Fn = closure(i64) -> i64\n{bodies}\n"
            f"func @repeat(%f: Fn, %v0: i64) -> i64 {{\n{applications}\n  return %v{n}\n}}\n"
            f"export func @f(%v0: i64) -> i64 {{\n  %env: None = new\n{calls}\n"
            f"  return %v{n}\n}}\n")


@family(10)
def stubs_of_stubs(n: int) -> str:
    """Each stub calls the next many times, and `direct-calls` inlines one level in each round."""
    def calls(callee: int) -> str:
        return each(n, lambda i: f"  %v{i + 1} = call @stub{callee}(%v{i})") + f"\n  return %v{n}"
    stubs = each(4, lambda i: f"func @stub{i}(%v0: i64) -> i64 stub {{\n{calls(i + 1)}\n}}")
    return (f"type Fn = closure()\nimport func @stub4(i64) -> i64\n{stubs}\n"
            f"export func @f(%v0: i64) -> i64 {{\n{calls(0)}\n}}\n")


@family(200)
def many_projections(n: int) -> str:
    """A closure reads every field of a captured record, and is built in many places."""
    width = min(n, 8000)
    reads = each(width, lambda i: f"  %f{i} = get[{i}] %row\n  %s{i + 1} = xor %s{i}, %f{i}")
    builds = each(n, lambda i: f"  %env{i}: Env = new @row\n  %f{i}: Fn = closure @sum(%env{i})\n"
                  f"  call @keep(%f{i})")
    return (f"type Row = record({times(width, 'i64')})\ntype Env = captures(Row)\n"
            f"type Fn = closure(i64) -> i64\nglobal @row: Row = new {each(width, str, ', ')}\n"
            "import func @keep(Fn)\nfunc @sum(%env: Env, %s0: i64) -> i64 {\n  %row = get[0] %env\n"
            f"{reads}\n  return %s{width}\n}}\nexport func @f() {{\n{builds}\n  return\n}}\n")


# ---- Types and globals.

@family(1000)
def recursive_types(n: int) -> str:
    """One cycle of sums, and a chain of records in which each holds the last twice."""
    sums = each(n, lambda i: f"type S{i} = sum {{ End, More(i8, S{(i + 1) % n}) }}")
    records = each(n, lambda i: f"alias R{i + 1} = record(R{i}, R{i})")
    return (f"{sums}\nalias R0 = record(S0)\n{records}\n"
            f"export func @f(%r: R{n}) -> R{n - 1} {{\n  %half = get[1] %r\n  return %half\n}}\n")


@family(1000)
def long_literal_list(n: int) -> str:
    cells = each(n, lambda i: f'global @l{i}: List = new[Cons] "item {i}", @l{i + 1}')
    return (f"type List = sum {{ Nil, Cons(seq(i8), List) }}\nexport {cells}\n"
            f"global @l{n}: List = new[Nil]\n")


@family(2000, "compile", "-O0")
def chain_of_aliases(n: int) -> str:
    aliases = each(n, lambda i: f"global @g{i}: i64 = @g{i + 1}")
    uses = each(n, lambda i: f"  ccall @work(@g{i})")
    return (f"stage laid_out\nforeign @work(i64)\n{aliases}\nglobal @g{n}: i64 = 1\n"
            f"export func @f() {{\n{uses}\n  return\n}}\n")


# ---- Profiles.

@family(600, "compile", "--profile", "count", "--profile-stack")
def nested_markers(n: int) -> str:
    return (f"{each(n, lambda i: f'source s{i}')}\nexport func @f() {{\n"
            f"{each(n, lambda i: f'  enter[s{i}]')}\n"
            f"{each(n, lambda i: f'  leave[s{n - 1 - i}]')}\n  return\n}}\n")


@family(300, "compile", "-O0", "--profile", "alloc")
def dense_static_calls(n: int) -> str:
    """Every source function reaches every other through one function without markers."""
    functions = each(n, lambda i: f"source s{i}\nfunc @f{i}() {{\n  enter[s{i}]\n  call @all()\n"
                     f"  leave[s{i}]\n  return\n}}")
    calls = each(n, lambda i: f"  call @f{i}()")
    return f"{functions}\nexport func @all() {{\n{calls}\n  return\n}}\n"


# ---- Views, dumps and text.

@family(3000, "view", "--graph", "cdg")
def dependence_on_a_switch(n: int) -> str:
    cases = each(n, lambda i: f"{i}: arm{i}", ", ")
    arms = each(n, lambda i: f"arm{i}:\n  return")
    return f"export func @f(%x: i64) {{\n  switch %x {{ {cases}, default: arm0 }}\n{arms}\n}}\n"


@family(150, "view", "--graph", "cdg", excuse="The graph has an arc for each pair of loops.")
def dependence_in_a_nest(n: int) -> str:
    heads = each(n, lambda i: f"head{i}:\n  jump head{i + 1}")
    tests = each(n, lambda i: f"test{i + 1}:\n  if %c then head{i} else test{i}")
    return (f"export func @f(%c: bool) {{\n  jump head0\n{heads}\nhead{n}:\n  jump test{n}\n"
            f"{tests}\ntest0:\n  return\n}}\n")


@family(1000, "view", "--graph", "loops")
def drawn_loops(n: int) -> str | bytes:
    return deep_nest(n)


@family(1000, "view", "--graph", "ssa")
def drawn_values(n: int) -> str | bytes:
    return long_chain(n)


@family(300, "opt", "--function", "f", "--report", "report.html")
def reported_chain(n: int) -> str | bytes:
    return long_chain(n)


@family(10_000, "opt", "--passes", ",".join(["dce"] * 100), "--dump-after", "all", "--dump-dir",
        "dumps")
def many_dumps(n: int) -> str:
    return f'export global @text: seq(i8) = "{"x" * n}"\n'


@family(200, *ONLY_CONVERT, excuse="The output spells out a name that the input has once.")
def long_name_behind_an_alias(n: int) -> str:
    name = "Long" * (5 * n)
    return (f"type {name} = record(i64)\nalias Short = {name}\nexport func @f() {{\n"
            f"{each(n, lambda i: f'  %v{i}: Short = bogus')}\n  return\n}}\n")


@family(3000, *ONLY_CONVERT)
def definitions_below_uses(n: int) -> str:
    """The type of each value waits for that of the next in the text."""
    blocks = each(n, lambda i: f"b{i + 1}:\n  %v{i} = add %v{i + 1}, 1\n  jump b{i}")
    return (f"export func @f(%v{n}: i32) -> i32 {{\n  jump b{n}\n{blocks}\n"
            "b0:\n  return %v0\n}\n")


# ---- Protobuf. The numbers are those of the fields in protos/ingot/v1/ir.proto.

def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def number(field: int, value: int) -> bytes:
    return varint(field << 3) + varint(value)


def message(field: int, *parts: bytes) -> bytes:
    content = b"".join(parts)
    return varint(field << 3 | 2) + varint(len(content)) + content


FORMAT_VERSION = number(2047, 1)
TYPE_I64 = number(1, 5)


@family(3000, *ONLY_CONVERT, extension="ingpb")
def protobuf_sparse_ids(n: int) -> bytes:
    """A long block, whose variables have ids far apart and all one name."""
    def variable(field: int, index: int, *more: bytes) -> bytes:
        return message(field, number(1, index * (2 ** 32 // (n + 1))), *more)
    name = message(3, b"same")
    sums = (message(3, message(1, b"add"), variable(2, i + 1, name), variable(3, i), variable(3, 0))
            for i in range(n))
    block = message(3, variable(2, 0, message(2, TYPE_I64)), *sums,
                    message(3, message(1, b"return"), variable(3, n)))
    signature = message(2, message(1, TYPE_I64), message(2, TYPE_I64))
    return FORMAT_VERSION + message(5, message(1, b"f"), signature, block, number(5, 1))


@family(3000, *ONLY_CONVERT, extension="ingpb")
def protobuf_deep_types(n: int) -> bytes:
    """Unnamed records, each of which holds the last twice, and a global of the deepest."""
    def record(part: bytes) -> bytes:
        field = message(1, message(1, part))
        return message(2, message(2, field, field))
    types = record(TYPE_I64) + b"".join(record(number(2, i)) for i in range(n))
    return FORMAT_VERSION + types + message(4, message(1, b"g"), message(2, number(2, n)),
                                            number(3, 2))


# ---- MLton's SSA2.

SSA2_BOOL = "datatype bool = () true | () false\n"
SSA2_MAIN = "fun main_0 (): {returns = Some (), raises = None} = L_0 ()\n"


@family(1000, extension="ssa2")
def ssa2_checked_sums(n: int) -> str:
    """A chain of sums, each tested for overflow apart."""
    blocks = each(n, lambda i: f"""  block L_{i} ()
    val x_{i + 1}: word64 = prim Word64_add (x_{i}, x_{i // 2})
    val over_{i}: bool = prim WordS64_addCheckP (x_{i}, x_{i // 2})
    case over_{i} of
      true => L_{n} | false => L_{i + 1}""")
    return (f"{SSA2_BOOL}val x_0: word64 = 0x1:w64\n{SSA2_MAIN}{blocks}\n"
            f"  block L_{n} ()\n    return ()\nmain_0\n")


@family(2000, *ONLY_CONVERT, extension="ssa2")
def ssa2_globals_in_reverse(n: int) -> str:
    """A list of globals that each use the next, over a datatype with as many constructors."""
    constructors = each(n, lambda i: f"(list_0) C_{i}", " | ")
    cells = each(n, lambda i: f"val g_{i}: list_0 = inj (c_{i}): list_0\n"
                 f"val c_{i}: (list_0) C_{i} = obj C_{i} (g_{i + 1})")
    return (f"{SSA2_BOOL}datatype list_0 = {constructors}\n{cells}\n"
            f"val g_{n}: list_0 = prim MLton_bogus ()\n{SSA2_MAIN}  block L_0 ()\n    return ()\n"
            "main_0\n")


@family(300, extension="ssa2")
def ssa2_mutual_recursion(n: int) -> str:
    functions = each(n, lambda i: f"""\
fun f_{i} (x_{i}: word64): {{returns = Some (), raises = None}} = L_0 ()
  block L_0 ()
    case64 x_{i} of
      0x{i:X}:w64 => L_1 | _ => L_2
  block L_1 ()
    call tail f_{(i + 1) % n} (x_{i})
  block L_2 ()
    call L_1 (f_{(5 * i + 2) % n} (x_{i})) handle _ => raise""")
    return (f"{SSA2_BOOL}val one: word64 = 0x1:w64\n{functions}\n{SSA2_MAIN}  block L_0 ()\n"
            "    call tail f_0 (one)\nmain_0\n")
