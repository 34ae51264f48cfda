"""Kinds of fault that mature compilers have shipped. Each program runs natively at every -O level,
and on the other targets at -O2, with the verifier after every pass, and must print what Python or
the IEEE standard says."""

import subprocess

import pytest

PRELUDE = """
foreign @ingot_print_i64(i64)
foreign @ingot_print_char(i32)
foreign @ingot_collect() collects
foreign @ingot_set_rounding(i32)

// Adding its field hides a constant from every optimizer.
global @zero: record(mut i64) = new 0

func @show(%number: i64) {
  ccall @ingot_print_i64(%number)
  ccall @ingot_print_char(10)
  return
}

func @show_f64(%number: f64) {
  %bits: i64 = bitcast %number
  tail_call @show(%bits)
}

func @show_bool(%flag: bool) {
  %number: i64 = zext %flag
  tail_call @show(%number)
}

func @hidden(%number: i64) -> i64 {
  %zero = get[0] @zero
  %sum = add %number, %zero
  return %sum
}

entry @main
"""
EVERY_PASS = ("build-ssa,inline(recursive=50),unbox,sccp,gvn,remove-checks,insert-preheaders,"
              "split-critical-edges,gcm,dce,chain-branches,shrink,predict-branches,"
              "reshape-branches")


@pytest.fixture(params=["-O0", "-O1", "-O2", f"--passes={EVERY_PASS}", "aarch64", "riscv64"],
                ids=lambda flag: flag[:8])
def build(request, ingot, tmp_path):
    def build(text, *others, native_flags=()):
        is_native = request.param.startswith("-")
        triple, program = f"{request.param}-linux-gnu", tmp_path / "program"
        (tmp_path / "program.ing").write_text(PRELUDE + text)
        ingot("build", tmp_path / "program.ing", *others, "--verify-each", "-o", program,
              *([request.param, *native_flags] if is_native else [f"--target={triple}"]))
        if is_native:
            return program
        emulated = tmp_path / "emulated"
        emulated.write_text(f"#!/bin/sh\nexec qemu-{request.param} -L /usr/{triple} '{program}'\n")
        emulated.chmod(0o755)
        return emulated
    return build


def numbers(program, **environment):
    result = subprocess.run([program], capture_output=True, text=True, timeout=120, env=environment)
    assert result.returncode == 0, result.stderr
    return [int(line) for line in result.stdout.split()]


def main(lines):
    return "func @main() {\n" + "\n".join(lines) + "\n  return\n}\n"


def signed(number, width):
    return (number + 2 ** (width - 1)) % 2 ** width - 2 ** (width - 1)


def operand(name, width, number, hide):
    """Lines that define an integer, either as a constant or as a value known only at run time."""
    return [f"%{name}.wide = call @hidden({number})" if hide else f"%{name}.wide = copy {number}",
            f"%{name}: i{width} = {'copy' if width == 64 else 'trunc'} %{name}.wide"]


def show(name, width):
    return [f"%{name}.shown: i64 = {'copy' if width == 64 else 'sext'} %{name}",
            f"call @show(%{name}.shown)"]


def test_the_least_integer_overflows_and_never_traps(build):
    lines, expected = [], []
    for width in (8, 16, 32, 64):
        least = -2 ** (width - 1)
        for hide in (False, True):
            x, minus_one = f"x{width}{hide}", f"m{width}{hide}"
            lines += operand(x, width, least, hide) + operand(minus_one, width, -1, hide)
            for operation in (f"sdiv_checked %{x}, %{minus_one}", f"ssub_checked 0, %{x}",
                              f"smul_checked %{x}, %{minus_one}", f"sdiv_checked %{x}, 0"):
                n = len(lines)
                lines += [f"%r{n} = {operation} else overflow{n}", f"jump join{n}(0)",
                          f"overflow{n}:", f"jump join{n}(1)", f"join{n}(%o{n}: i64):",
                          f"call @show(%o{n})"]
                expected.append(1)
            for operation, result in ((f"sdiv %{x}, %{minus_one}", least), (f"neg %{x}", least),
                                      (f"srem %{x}, %{minus_one}", 0)):
                lines += [f"%r{len(lines)} = {operation}", *show(f"r{len(lines)}", width)]
                expected.append(result)
    assert numbers(build(main(lines))) == expected


def test_shifts_take_their_count_modulo_the_width(build, ingot, tmp_path):
    lines, expected = [], []
    for width in (8, 16, 32, 64):
        number = -2 ** (width - 1) + 5
        for count in (0, 1, width - 1, width, width + 1, 2 * width + 3, -1):
            by = count % width
            for hide in (False, True):
                n = len(lines)
                lines += operand(f"x{n}", width, number, hide) + operand(f"c{n}", 32, count, hide)
                for operation, result in (("shl", number << by), ("ashr", number >> by),
                                          ("lshr", number % 2 ** width >> by)):
                    lines += [f"%{operation}{n} = {operation} %x{n}, %c{n}",
                              *show(f"{operation}{n}", width)]
                    expected.append(signed(result, width))
    assert numbers(build(main(lines))) == expected
    assert list(map(int, ingot("interp", tmp_path / "program.ing").stdout.split())) == expected


def test_nan_and_signed_zeros_are_kept(build):
    assert numbers(build("""
func @main() {
  %nan_bits = call @hidden(0x7ff8000000000000)
  %nan: f64 = bitcast %nan_bits
  %at_most = fle %nan, %nan
  call @show_bool(%at_most)
  %equal = feq %nan, %nan
  call @show_bool(%equal)
  %difference = fsub %nan, %nan
  %is_zero = feq %difference, 0.0
  call @show_bool(%is_zero)
  %zero_bits = call @hidden(0x8000000000000000)
  %negative_zero: f64 = bitcast %zero_bits
  %positive = fadd %negative_zero, 0.0
  call @show_f64(%positive)
  %negative = fadd %negative_zero, -0.0
  call @show_f64(%negative)
  %zeros_equal = feq %negative_zero, 0.0
  if %zeros_equal then join(-0.0) else join(0.0)
join(%either: f64):
  call @show_f64(%either)
  call @show_f64(%negative_zero)
  return
}""")) == [0, 0, 0, 0, -2 ** 63, -2 ** 63, -2 ** 63]


def test_rounding_modes_are_obeyed(build):
    third = 0x3fd5555555555555
    assert numbers(build("""
dynamic_rounding
func @main() {
  %nearest = fdiv 1.0, 3.0
  jump loop(1)
loop(%mode: i32):
  ccall @ingot_set_rounding(%mode)
  %rounded = fdiv 1.0, 3.0
  ccall @ingot_set_rounding(0)
  call @show_f64(%rounded)
  %next = add %mode, 1
  switch %next { 4: last, default: loop(%next) }
last:
  ccall @ingot_set_rounding(2)
  tail_call @show_f64(%nearest)
}""")) == [third, third + 1, third, third]


def test_multiply_and_add_are_fused_only_on_request(build):
    # (1 + 2^-27)^2 is 1 + 2^-26 + 2^-54, and rounding loses the last term.
    assert numbers(build("""
func @main() {
  %bits = call @hidden(0x3ff0000002000000)
  %x: f64 = bitcast %bits
  %minus: f64 = bitcast 0xbff0000004000000
  %square = fmul %x, %x
  %apart = fadd %square, %minus
  call @show_f64(%apart)
  %fused = fma %x, %x, %minus
  tail_call @show_f64(%fused)
}""", native_flags=["--cpu=native"])) == [0, (1023 - 54) << 52]


def test_a_cycle_of_jumps_compiles_and_loops(build):
    program = build("func @main() {\njump a\na:\njump b\nb:\njump c\nc:\njump a\n}")
    with pytest.raises(subprocess.TimeoutExpired):
        subprocess.run([program], timeout=0.3)


def test_a_back_edge_from_a_switch_or_a_handler_has_its_heap_check(build):
    assert numbers(build("""
global @first: record(i64, i64) = new 0, 0
global @last: record(mut record(i64, i64)) = new @first

export func @count_down(%n: i64) raises i64 {
  %less = sub %n, 1
  switch %less { 0: done, default: again }
again:
  raise %less
done:
  return
}

func @main() {
  jump by_switch(5000000)
by_switch(%i: i64):
  %pair: record(i64, i64) = new %i, %i
  set[0] @last, %pair
  %less = sub %i, 1
  switch %less { 0: by_handler(5000000), default: by_switch(%less) }
by_handler(%j: i64):
  %other: record(i64, i64) = new %j, 7
  set[0] @last, %other
  call @count_down(%j) catch by_handler
  %kept = get[0] @last
  %field = get[1] %kept
  tail_call @show(%field)
}"""), INGOT_MAX_HEAP="32M") == [7]


def test_a_binding_outlives_the_uses_that_go(build):
    # Threading and folding take away every use of %x but the one that they also copy.
    assert numbers(build("""
func @main() {
  %n = call @hidden(6)
  %x = mul %n, 7
  %pair: record(i64, i64) = new %x, %n
  %odd: bool = trunc %n
  if %odd then test(false, %pair) else test(true, %pair)
test(%flag: bool, %passed: record(i64, i64)):
  if %flag then first(%passed) else last(%x)
first(%object: record(i64, i64)):
  %field = get[0] %object
  jump last(%field)
last(%result: i64):
  tail_call @show(%result)
}""")) == [42]


def test_new_tail_calls_keep_markers_balanced(build):
    functions = "".join(f"""
source {name}
export func @{name}(%n: i64) -> i64 raises () {{
  enter[{name}]
  switch %n {{ 0: done({result}), default: step }}
step:
  %less = sub %n, 1
  call @{other}(%less) to done catch failed
done(%result: i64):
  leave[{name}]
  return %result
failed:
  leave[{name}]
  raise
}}""" for name, other, result in (("even", "odd", 1), ("odd", "even", 0)))
    assert numbers(build(functions + """
func @main() raises () {
  %result = call @even(100000)
  tail_call @show(%result)
}""")) == [1]


def test_dead_references_are_not_kept(build):
    # The fields are needed only on a rare path after the loop, which tempts a pass to read them
    # there; and the object is an argument of a frame that is still active.
    assert numbers(build("""
alias Big = record(i64, i64, i64)

export func @consume(%object: Big, %watch: weak(Big)) raises i64 {
  %field = get[0] %object
  jump loop(0)
loop(%i: i64):
  ccall @ingot_collect()
  %next = add %i, 1
  switch %next { 2: after, default: loop(%next) }
after:
  %alive = weak.alive %watch
  call @show_bool(%alive)
  if %alive then done else rare
rare:
  raise %field
done:
  return
}

func @main() {
  %n = call @hidden(5)
  %object: Big = new %n, %n, %n
  %watch: weak(Big) = weak.new %object
  call @consume(%object, %watch) catch caught
  return
caught(%field: i64):
  tail_call @show(%field)
}""")) == [0, 5]


def test_a_closure_keeps_no_dead_reference(build):
    # The second closure takes one field from what the first captured. Neither sharing the first
    # one's captures nor unboxing may keep the object alive.
    assert numbers(build("""
alias Big = record(i64, i64, i64)
alias Thunk = closure() -> i64
alias Maker = closure() -> Thunk
type Outer = captures(Big)
type Inner = captures(i64)

func @make(%self: Outer) -> Thunk {
  %object = get[0] %self
  %field = get[1] %object
  %captures: Inner = new %field
  %thunk: Thunk = closure @give(%captures)
  return %thunk
}

func @give(%self: Inner) -> i64 {
  %field = get[0] %self
  return %field
}

export func @consume(%maker: Maker, %watch: weak(Big)) {
  %thunk = call_indirect %maker()
  ccall @ingot_collect()
  %alive = weak.alive %watch
  call @show_bool(%alive)
  %field = call_indirect %thunk()
  tail_call @show(%field)
}

func @main() {
  %n = call @hidden(5)
  %object: Big = new %n, %n, %n
  %watch: weak(Big) = weak.new %object
  %captures: Outer = new %object
  %maker: Maker = closure @make(%captures)
  tail_call @consume(%maker, %watch)
}""")) == [0, 5]


def test_huge_chains_lists_and_switches(build):
    size = 100_000
    chain = ["%v0 = call @hidden(3)", *(f"%v{i + 1} = copy %v{i}" for i in range(size)),
             f"jump b0(%v{size})",
             *(f"b{i}(%p{i}: i64):\njump b{i + 1}(%p{i})" for i in range(size)),
             f"b{size}(%end: i64):", "call @show(%end)"]
    arms = ", ".join(f"{i}: arm{i % 3}" for i in range(size))
    switch = [f"%key = call @hidden({size - 2})", f"switch %key {{ {arms}, default: arm0 }}",
              *(f"arm{i}:\njump chosen({i})" for i in range(3)),
              "chosen(%arm: i64):", "call @show(%arm)"]
    total = ["jump walk(@l0, 0)", "walk(%rest: List, %sum: i64):",
             "switch %rest { Nil: summed, Cons: more }", "more:", "%head = get[Cons, 0] %rest",
             "%tail = get[Cons, 1] %rest", "%added = add %sum, %head", "jump walk(%tail, %added)",
             "summed:", "call @show(%sum)"]
    literal = "".join(f"global @l{i}: List = new[Cons] {i}, @l{i + 1}\n" for i in range(size))
    text = (f"type List = sum {{ Nil, Cons(i64, List) }}\n{literal}"
            f"global @l{size}: List = new[Nil]\n{main(chain + switch + total)}")
    assert numbers(build(text)) == [3, (size - 2) % 3, sum(range(size))]


def test_wide_tail_calls_keep_the_stack_constant_and_aligned(build, tmp_path):
    (tmp_path / "probe.c").write_text(
        "long probe(void) { return (long)__builtin_frame_address(0); }")
    count, rounds = 30, 1_000_001
    params = ", ".join(f"%a{i}: i64" for i in range(count))
    rotated = ", ".join(f"%a{(i + 1) % count}" for i in range(count))
    functions = "".join(f"""
export func @{name}(%n: i64, {params}) -> (i64, i64) {{
  switch %n {{ 0: done, default: step }}
done:
  %frame = ccall @probe()
  return %a0, %frame
step:
  %less = sub %n, 1
  tail_call @{other}(%less, {rotated})
}}""" for name, other in (("ping", "pong"), ("pong", "ping")))
    arguments = ", ".join(map(str, range(count)))
    first, shallow, deep = numbers(build("foreign @probe() -> i64\n" + functions + "\n" + main([
        "%few = call @hidden(1)", f"%unused, %shallow = call @ping(%few, {arguments})",
        f"%first, %deep = call @ping({rounds}, {arguments})",
        "call @show(%first)", "call @show(%shallow)", "call @show(%deep)"]), tmp_path / "probe.c"))
    assert first == rounds % count
    assert shallow % 16 == deep % 16 == 0
    # Inlining the first rounds may change the frame, but never by a million frames.
    assert abs(deep - shallow) < 4096
