"""SSA2 programs of our own that need the system library or machine code, but not MLton."""

import pathlib
import random
import re
import subprocess

import pytest

FIXTURES = pathlib.Path(__file__).parent / "inputs"
PRELUDE = (FIXTURES / "prelude.ssa2").read_text()
NAMES = sorted(path.stem for path in FIXTURES.glob("*.expected"))


def fixture(name):
    return PRELUDE + (FIXTURES / f"{name}.ssa2").read_text()


def program(body, before=""):
    return (f"datatype bool = () true | () false\n{before}\n"
            "fun main_0 (): {returns = Some (), raises = None} = L_0 ()\n"
            f"block L_0 ()\n{body}\nmain_0\n")


@pytest.mark.parametrize("command", [["interp"], ["run", "-O0"], ["run", "-O2", "--verify-each"]])
@pytest.mark.parametrize("name", NAMES)
def test_fixture_prints_what_is_expected(ingot, tmp_path, name, command):
    (tmp_path / "in.ssa2").write_text(fixture(name))
    expected = (FIXTURES / f"{name}.expected").read_text()
    assert ingot(*command, tmp_path / "in.ssa2").stdout == expected


@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["-g", "--verify-each"]])
def test_a_call_that_never_comes_back_takes_no_stack(ingot, tmp_path, flags):
    endless = """
fun count_0 (n: word32): {returns = None, raises = None} = L_0 ()
  block L_0 ()
    prof Enter count a.sml: 1
    case32 n of 0x1000000:w32 => L_1 | _ => L_2
  block L_1 ()
    val status: word32 = 0x7:w32
    val _: unit =
      prim CFunction {args = (word32), kind = Impure, prototype = {args = (Int32), res = None},
                      return = unit, symbolScope = external, target = exit} (status)
    bug
  block L_2 ()
    val one: word32 = 0x1:w32
    val next: word32 = prim Word32_add (n, one)
    call dead count_0 (next)"""
    (tmp_path / "in.ssa2").write_text(
        program("val zero: word32 = 0x0:w32\ncall dead count_0 (zero)", endless))
    ingot("run", tmp_path / "in.ssa2", *flags, env={"INGOT_MAX_STACK": "8M"}, status=7)


def test_names_and_order_leave_the_machine_code_alone(ingot, tmp_path):
    text = re.sub(r"\(\*.*?\*\)( \*\))?", "", fixture("overflow")).rpartition("main_0")[0]
    shuffle = random.Random(1).sample
    parts = []
    for part in re.split(r"(?m)^(?=val |fun |datatype )", text):
        head, *blocks = re.split(r"(?m)^(?=  block )", part)
        parts.append(head + "".join(shuffle(blocks, len(blocks))))
    other = re.sub(r"\b(L_\d+|one|top|sum)\b", r"other_\1", "".join(shuffle(parts, len(parts))))
    assert other != text
    for name, source in (("a", text), ("b", other)):
        (tmp_path / f"{name}.ssa2").write_text(source + "\nmain_0")
        reply = ingot.json("compile", "--cache-dir", tmp_path / "cache", f"{name}.ssa2", "-o",
                           "out.o", cwd=tmp_path)
    assert reply["functions"]["reused"] == reply["functions"]["total"] > 0


def test_long_chains_need_no_stack(ingot, tmp_path):
    count = 100_000
    cells = "".join(f"val c_{n}: (t_0) A_0 = obj A_0 (g_{n + 1}) "
                    f"val g_{n}: t_0 = inj (c_{n}): t_0\n" for n in range(count))
    end = f"val g_{count}: t_0 = prim MLton_bogus ()"
    jumps = "".join(f"goto L_{n} () block L_{n} ()\n" for n in range(1, count))
    (tmp_path / "in.ssa2").write_text(
        program(f"{jumps} return ()", f"datatype t_0 = (t_0) A_0\n{cells}{end}"))
    text = ingot("opt", "--passes", "", "--no-cache", tmp_path / "in.ssa2").stdout
    assert text.count("jump") == count


@pytest.mark.parametrize("triple", ["x86_64-linux-gnu", "aarch64-linux-gnu", "riscv64-linux-gnu"])
def test_the_library_defines_all_that_the_reader_accepts(repository, build_dir, triple):
    reader = repository / "pipeline/formats/ssa2"
    groups = re.findall(r'\{"(\w+)",([\w\s"]+)\}', (reader / "basis_symbols.cc").read_text()
                        .partition("kMissingGroups")[0])
    accepted = {f"{prefix}_{name}" for prefix, names in groups
                for name in re.findall(r"\w+", names)}
    for source in reader.glob("*.cc"):
        accepted |= set(re.findall(r'"(ingot_sml_(?!call_)\w+)"', source.read_text()))
    symbols = subprocess.check_output(
        ["nm", "--extern-only", "--defined-only", "--format=just-symbols",
         build_dir / "lib/ingot" / triple / "libingot_sml.a"], text=True).split()
    assert len(accepted) > 300
    assert accepted - set(symbols) == set()
    assert {name for name in symbols if not name.startswith("ingot_sml_")} - accepted == set()
