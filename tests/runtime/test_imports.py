"""Modules that import from each other: their types are compared, and their globals completed."""

import shutil
import subprocess

import pytest
import tools

TARGETS = ["x86_64-linux-gnu", "aarch64-linux-gnu", "riscv64-linux-gnu"]
MAIN = "entry @main\nfunc @main() {\n return\n}\n"
TWICE = "export func @f(%x: i64) -> i64 {\n return %x\n}\n"
LIST = "type {0} = sum {{ Nil, Cons({1}, {0}) }}\n"


@pytest.fixture
def build(ingot, tmp_path):
    def build(*texts, flags=(), command="build", status=0):
        paths = [tmp_path / f"{number}.ing" for number in range(len(texts))]
        for path, text in zip(paths, texts):
            path.write_text(text)
        return ingot(command, *paths, *flags, cwd=tmp_path, status=status)
    return build


@pytest.mark.parametrize("exported, imported, shown", [
    (TWICE, "import func @f(f64) -> i64\n", ["code(i64) -> (i64)", "code(f64) -> (i64)"]),
    (TWICE, "import func @f(i64) -> i64 raises (i8)\n", ["raises (i8)"]),
    (TWICE, "import global @f: code(i64) -> i64\n", ["func code", "global code"]),
    ("export global @f: i32 = 1\n", "import global @f: i64\n", ["global i32", "global i64"]),
    ("export global @f: record(i8) = new 1\n", "import global @f: record(mut i8)\n", ["mut i8"]),
    (LIST.format("L", "i8") + "export global @f: L = new[Nil]\n",
     LIST.format("L", "f32") + "import global @f: L\n", ["Cons(i8, L)", "Cons(f32, L)"])])
def test_another_type_fails_the_link(build, exported, imported, shown):
    errors = build(imported + MAIN, exported, status=1).stderr
    assert "at different types" in errors and "the type of f" in errors
    assert [text for text in shown if text not in errors] == []


def test_the_names_of_types_do_not_count(build):
    build(LIST.format("Mine", "i8") + "import global @f: Mine\n" + MAIN,
          LIST.format("Yours", "i8").replace("Cons", "Pair")
          + "export global @f: Yours = new[Nil]\n")


@pytest.mark.parametrize("linker", ["bfd", "gold"])
def test_the_linker_alone_notices(build, build_dir, tmp_path, linker):
    for name, text in [("a", TWICE), ("b", "import func @f(i64) -> i64\n"),
                       ("c", "import func @f()\n")]:
        build(text, command="compile", flags=["-o", f"{name}.o"])
    link = ["cc", f"-fuse-ld={linker}", "-shared", "-o", "lib.so", "a.o"]
    assert subprocess.run([*link, "b.o"], cwd=tmp_path).returncode == 0
    assert subprocess.run([*link, "c.o"], cwd=tmp_path, capture_output=True).returncode != 0


def test_the_hash_of_a_type_stays_as_objects_have_it(build, tmp_path):
    build(LIST.format("L", "i8") + "import func @f(L, seq(mut f64)) -> any raises (ptr)\n",
          command="compile", flags=["-o", "a.o"])
    assert b"ingot-type.f.ae642c7aca8c175b\0" in (tmp_path / "a.o").read_bytes()


def test_a_module_without_types_links_with_any(ingot, build, tmp_path):
    lowered = build(TWICE, command="opt", flags=["--passes", "convert-closures"]).stdout
    assert "stage " in lowered
    build("import func @f(i64) -> i64\n" + MAIN, lowered)


TYPES = "type Small = record(i8, i16)\ntype Holder = record(i8, seq(i8), f64, Small)\n"
BASE = """
export global @byte: i8 = -3
export global @real: f64 = 2.5
export global @number: i64 = -7
export global @text: seq(i8) = "hello"
export global @cell: record(mut i64) = new 40
import global @passed_on: i64
export global @and_back: i64 = @passed_on
"""
MIDDLE = TYPES + """
import global @byte: i8
import global @real: f64
import global @number: i64
import global @text: seq(i8)
export global @passed_on: i64 = @number
export global @small: Small = new @byte, 300
export global @holder: Holder = new @byte, @text, @real, @small
"""
USER = TYPES + """
foreign @print(i64) symbol "ingot_print_i64"
foreign @put(i8) symbol "putchar"
import global @and_back: i64
import global @holder: Holder
import global @cell: record(mut i64)
global @wrapped: any = any.from @and_back
global @numbers: seq(mut i64) = seq.of 1, @and_back
global @both: record(mut any, record(mut i64)) = new @wrapped, @cell
func @show(%n: i64) {
  ccall @print(%n)
  ccall @put(10)
  return
}
entry @main
func @main() {
  %second = seq.get @numbers, 1
  call @show(%second)
  %any = get[0] @both
  %bits = any.bits %any
  call @show(%bits)
  %cell = get[1] @both
  set[0] %cell, 41
  %content = get[0] @cell
  call @show(%content)
  %text = get[1] @holder
  %length = seq.length %text
  call @show(%length)
  %real = get[2] @holder
  %whole: i64 = ftos %real
  call @show(%whole)
  %small = get[3] @holder
  %low = get[0] %small
  %high = get[1] %small
  %wide_low: i64 = sext %low
  %wide_high: i64 = sext %high
  call @show(%wide_low)
  call @show(%wide_high)
  return
}
"""
PRINTED = ["-7", "-13", "41", "5", "2", "-3", "300"]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_initializers_refer_to_imports(build, level, target):
    tools.need_toolchain(target)
    for texts in ([USER, MIDDLE, BASE], [BASE, MIDDLE, USER]):
        result = build(*texts, command="run", flags=[level, "--verify-each", "--target", target])
        assert result.stdout.split() == PRINTED


@pytest.mark.parametrize("name", ["lowered.ing", "lowered.ingpb"])
def test_such_initializers_can_be_stored_after_layout(ingot, build, tmp_path, name):
    build(MIDDLE, command="opt", flags=["--passes", "convert-closures,layout", "-o", name])
    (tmp_path / "user.ing").write_text(USER)
    (tmp_path / "base.ing").write_text(BASE)
    assert ingot("run", "user.ing", name, "base.ing", cwd=tmp_path).stdout.split() == PRINTED


def test_the_daemon_hands_out_the_runtime(ingot, daemon, bin_dir, repository, tmp_path):
    """This copy of `ingot` has none beside it."""
    (tmp_path / "bin").mkdir()
    shutil.copy(bin_dir / "ingot", tmp_path / "bin")
    headers = sorted((repository / "runtime/include/ingot").iterdir())
    (tmp_path / "all.c").write_text("".join(f"#include <ingot/{path.name}>\n" for path in headers))
    program = repository / "examples/fib.ing"
    printed = subprocess.check_output(
        [tmp_path / "bin/ingot", "run", "--server", daemon.address, program, tmp_path / "all.c"],
        env=ingot.environment, text=True)
    assert printed == ingot("run", program).stdout
