"""The direct generator beside LLVM: who compiles what, and the cases that random programs miss."""

import itertools
import json
import re
import subprocess

import pytest
import tools

TARGETS = ["x86_64-linux-gnu", "aarch64-linux-gnu"]
HEAD = ('foreign @show(i64) symbol "ingot_print_i64"\nforeign @put(i8) symbol "putchar"\n'
        "entry @main\n")
LINE = "func @line(%n: i64) {\n ccall @show(%n)\n ccall @put(10)\n return\n}\n"

# One function has a loop over an array, and the other none.
TWO_KINDS = """
export func @total(%numbers: seq(f64)) -> f64 {
  %length = seq.length %numbers
  jump next(0, 0.0)
next(%index: i64, %sum: f64):
  %more = ult %index, %length
  if %more then add else done
add:
  %number = seq.get %numbers, %index
  %new_sum = fadd %sum, %number
  %following = add %index, 1
  jump next(%following, %new_sum)
done:
  return %sum
}
export func @twice(%n: i64) -> i64 {
  %sum = add %n, %n
  return %sum
}
"""


@pytest.fixture
def run(ingot, tmp_path):
    def run(text, target, *flags):
        tools.need_toolchain(target)
        (tmp_path / "p.ing").write_text(HEAD + LINE + text)
        return ingot("run", tmp_path / "p.ing", "-O0", "--verify-each", "--target", target,
                     *flags).stdout.split()
    return run


@pytest.mark.parametrize("flags, expected", [
    ("-O0", "direct"), ("-O1", "direct"), ("-O2", "direct llvm"), ("-O3", "llvm"),
    ("--pipeline O3", "llvm"), ("-O0 --generator llvm", "llvm"),
    ("-O3 --generator direct", "direct"),
    ("-O1 --generator auto", "direct"), ("-O1 --target aarch64-linux-gnu", "direct"),
    ("-O1 --target riscv64-linux-gnu", "llvm"), ("-O1 --emit asm", "llvm")])
def test_the_level_and_the_flag_choose_the_generator(ingot, tmp_path, flags, expected):
    (tmp_path / "p.ing").write_text(TWO_KINDS)
    report = json.loads(ingot("compile", tmp_path / "p.ing", "-o", tmp_path / "p.o", "--no-cache",
                              "--json", *flags.split()).stdout)
    ran = {each["name"].removesuffix("-codegen") for each in report["passes"]
           if each["name"].endswith("-codegen")}
    assert ran == set(expected.split())


@pytest.mark.parametrize("function, runs, has_llvm", [(1, 1, True), (2, 1, False), (2, 9999, True)])
def test_a_profile_only_adds_to_what_llvm_gets(ingot, tmp_path, function, runs, has_llvm):
    text = TWO_KINDS.split("export")[function].replace(" {", f" runs {runs} {{")
    (tmp_path / "p.ing").write_text("export" + text)
    report = json.loads(ingot("compile", tmp_path / "p.ing", "-o", tmp_path / "p.o", "--no-cache",
                              "--json").stdout)
    assert any(each["name"] == "llvm-codegen" for each in report["passes"]) == has_llvm


@pytest.mark.parametrize("name, flags, message", [
    ("p.ing", ["--target", "riscv64-linux-gnu"], "does not serve riscv64-linux-gnu"),
    ("p.ing", ["--emit", "asm"], "writes only objects"),
    ("p.ing", ["--cpu", "abacus"], 'unknown CPU "abacus"'),
    ("p.ll", [], "takes no LLVM input")])
def test_what_the_direct_generator_cannot_do_is_refused(ingot, tmp_path, name, flags, message):
    (tmp_path / name).write_text(TWO_KINDS)
    result = ingot("compile", tmp_path / name, "-o", tmp_path / "p.o", "--generator", "direct",
                   *flags, status=None)
    assert result.returncode != 0 and message in result.stderr


def test_direct_functions_are_cached_apart_from_llvms(ingot, daemon, tmp_path):
    def reused(number, *flags):
        (tmp_path / "p.ing").write_text(TWO_KINDS.replace("add %n, %n", f"add %n, {number}"))
        result = ingot("compile", tmp_path / "p.ing", "-o", tmp_path / "p.o", "--json",
                       "--server", daemon.address, "-O1", *flags)
        return json.loads(result.stdout)["functions"]["reused"]
    assert [reused(1), reused(2), reused(3, "--generator", "llvm")] == [0, 1, 0]


def signed(number, bits):
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def divided(operation, left, right, bits):
    convert = (lambda n: signed(n, bits)) if operation[0] == "s" else (lambda n: n % (1 << bits))
    left, right = convert(left), convert(right)
    quotient = right and abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
    return signed(quotient if operation.endswith("div") else left - quotient * right, bits)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("bits", [32, 64])
def test_division_by_each_kind_of_constant(run, target, bits):
    top = 1 << bits - 1
    numbers = [0, 1, -1, 2, -2, 3, -3, 7, -7, 10, 641, 1 << 20, 1000000007, top - 1, -top, 1 - top,
               top // 2 + 1, top - 2]
    cases = [(op, right) for op in ("sdiv", "srem", "udiv", "urem") for right in numbers]
    widen = "sext" if bits == 32 else "copy"
    body = "".join(f" %q{i} = {op} %n, {right}\n %w{i}: i64 = {widen} %q{i}\n call @line(%w{i})\n"
                   for i, (op, right) in enumerate(cases))
    calls = "".join(f" call @all({left})\n" for left in numbers)
    printed = run(f"func @all(%n: i{bits}) {{\n{body} return\n}}\n"
                  f"func @main() {{\n{calls} return\n}}\n", target)
    assert printed == [str(divided(op, left, right, bits))
                       for left in numbers for op, right in cases]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("bits", [8, 16, 32])
def test_operations_on_two_constants_leave_the_upper_bits_clear(ingot, run, tmp_path, target, bits):
    """The passes fold these, so the generator seldom sees them."""
    numbers = [0, 1, -1, 2, -2, bits, -(1 << bits - 1)]
    operations = "add sub mul and or xor shl lshr ashr rotl rotr sdiv srem udiv urem".split()
    cases = itertools.product(operations, numbers, numbers)
    body = "".join(f" %r{i} = {op} i{bits} {left}, {right}\n %w{i}: i64 = zext %r{i}\n"
                   f" call @line(%w{i})\n" for i, (op, left, right) in enumerate(cases))
    printed = run(f"func @main() {{\n{body} return\n}}\n", target)
    assert printed == ingot("interp", tmp_path / "p.ing").stdout.split()


@pytest.mark.parametrize("target", TARGETS)
def test_branches_reach_across_a_megabyte(run, target):
    filler = "".join(f" %x{i + 1} = xor %x{i}, {0x123456789ABCDEF + i}\n" for i in range(60000))
    expected = 5
    for i in range(60000):
        expected ^= 0x123456789ABCDEF + i
    text = f"""func @far(%x0: i64) -> i64 {{
 %odd: bool = trunc %x0
 if %odd then test else skipped
test:
 %large = slt 100, %x0
 if %large then skipped else long
long:
{filler} jump done(%x60000)
skipped:
 jump done(%x0)
done(%result: i64):
 return %result
}}
func @main() {{
""" + "".join(f" %r{n} = call @far({n})\n call @line(%r{n})\n" for n in (4, 5, 101))
    text += " return\n}\n"
    assert run(text, target) == ["4", str(expected), "101"]


@pytest.mark.parametrize("target", TARGETS)
def test_thousands_of_values_live_through_thousands_of_blocks(ingot, tmp_path, target):
    """They outgrow the budget of live sets, and the offsets that an instruction can hold."""
    tools.need_toolchain(target)
    count = 6000
    text = "func @wide(%s0: i64) -> i64 {\n" + "".join(
        f" %v{i} = mul %s0, {i}\n %zero{i}: bool = ult %v{i}, 1\n"
        f" if %zero{i} then early else b{i}\nb{i}:\n"
        for i in range(1, count))
    text += "".join(f" %s{i} = add %s{i - 1}, %v{i}\n" for i in range(1, count))
    text += f" return %s{count - 1}\nearly:\n return 0\n}}\n"
    text += "func @main() {\n %n = call @wide(3)\n call @line(%n)\n return\n}\n"
    (tmp_path / "p.ing").write_text(HEAD + LINE + text)
    printed = ingot("run", tmp_path / "p.ing", "-O0", "--target", target).stdout
    assert int(printed) == 3 + 3 * sum(range(count))


@pytest.mark.parametrize("target", TARGETS)
def test_debug_information_passes_llvms_verifier(ingot, repository, tmp_path, target):
    ingot("compile", repository / "examples/lists.ing", "-O1", "-g", "--target", target,
          "-o", tmp_path / "p.o")
    subprocess.run(["llvm-dwarfdump-22", "--verify", "--quiet", tmp_path / "p.o"], check=True)
    dump = subprocess.check_output(
        ["llvm-dwarfdump-22", "--eh-frame", "--debug-line", tmp_path / "p.o"], text=True)
    assert "lists.ing" in dump and "prologue_end" in dump
    assert re.search(r"CFA=(RSP|WSP|SP)\+\d\d", dump)


@pytest.mark.parametrize("target", [*TARGETS, "riscv64-linux-gnu"])
def test_the_traces_of_llvm_have_the_same_bytes_in_every_worker(ingot, tmp_path, target):
    names = range(30)
    text = "keeps_frames\n" + HEAD + "".join(
        f"func @f{n}() {{\n ccall @show({n})\n return\n}}\n" for n in names)
    text += "func @main() {\n" + "".join(f" call @f{n}()\n" for n in names) + " return\n}\n"
    (tmp_path / "p.ing").write_text(text)
    objects = set()
    for _ in range(3):
        ingot("compile", tmp_path / "p.ing", "-O3", "--no-cache", "--target", target,
              "-o", tmp_path / "p.o")
        objects.add((tmp_path / "p.o").read_bytes())
    assert len(objects) == 1 and b"f29\n" in objects.pop()
