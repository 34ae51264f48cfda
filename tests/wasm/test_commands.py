"""WebAssembly through the commands and the daemon."""

import json
import re
import shutil
import subprocess

import grpc
import hosting
import pytest
import run_wasi_tests

PROGRAMS = hosting.HERE / "programs"
EXIT_42 = ["--", "1", "2", "3", "4"]


@pytest.fixture
def show(wasm_tool, tmp_path):
    hosting.checked(wasm_tool("wasm-cc"), "-O1", PROGRAMS / "show.c", "-o", tmp_path / "show.wasm")
    return tmp_path / "show.wasm"


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("arguments, message, names", [
    (0, "out of bounds memory access", ["peek", "choose", "main"]),
    (1, "integer divide by zero", ["divide", "choose", "main"]),
    (2, "stack overflow", ["descend"]),
    (3, "uncaught exception", [])])
def test_a_trap_names_the_functions(ingot, module, level, arguments, message, names):
    report = ingot("run", module("traps"), level, "--", *"abc"[:arguments], status=1).stderr
    assert message in report.splitlines()[0]
    assert re.findall(r"\n  in (\w+)", report) == names


def test_the_interpreter_traps_and_exits_alike(ingot, module):
    assert "out of bounds memory access" in ingot("interp", module("traps"), status=1).stderr
    ingot("interp", module("traps"), *EXIT_42, status=42)


@pytest.mark.parametrize("name", ["traps.ing", "traps.ingpb"])
def test_the_translation_can_be_stored(ingot, module, tmp_path, name):
    ingot("opt", module("traps"), "-o", tmp_path / name)
    ingot("run", tmp_path / name, *EXIT_42, status=42)


def test_c_calls_exports_and_provides_imports(ingot, module, tmp_path):
    ingot("compile", module("library"), "-o", tmp_path / "library.o",
          "--export-header", tmp_path / "library.h")
    host = shutil.copy(PROGRAMS / "host.c", tmp_path)
    assert ingot("run", host, tmp_path / "library.o", module("doubler")).stdout == (
        "3 2\n-5 0.25\nout of bounds memory access\n  in byte_at\n-5 0.25\n222\nkept\n")


def test_an_import_comes_from_the_module_of_its_name(ingot, module):
    program = module("program", """(module
        (import "doubler" "double" (func $double (param i32) (result i32)))
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (func (export "_start") (call $exit (call $double (i32.const 21)))))""")
    ingot("run", program, module("doubler"), status=42)
    assert 'unknown import "doubler" "double"' in ingot("run", program, status=1).stderr


def test_what_a_library_lacks_is_reported_or_comes_from_c(ingot, module, tmp_path):
    inputs = module("doubler"), module("program", """(module
        (import "doubler" "triple" (func $triple (param i32) (result i32)))
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (func (export "_start") (call $exit (call $triple (i32.const 14)))))""")
    refusal = ingot("build", *inputs, "-o", tmp_path / "program", status=1).stderr
    assert 'unknown import "doubler" "triple"' in refusal and "doubler.wasm" in refusal
    (tmp_path / "rest.c").write_text("int wasm_doubler_triple(int n) { return 3 * n; }")
    ingot("run", *inputs, tmp_path / "rest.c", status=42)


def test_names_that_are_spelled_alike_in_c(ingot, module, tmp_path):
    program = module("program", """(module
        (import "env" "a-b" (func $whole (param i32)))
        (import "env" "a.b" (func $real (param f64)))
        (import "env" "a-b" (func $wide (param i64)))
        (func (export "_start")
          (call $whole (i32.const 1)) (call $real (f64.const 2.5)) (call $wide (i64.const 3))))""")
    (tmp_path / "env.c").write_text("""#include <stdio.h>
        void wasm_env_a_b(int n) { printf("%d ", n); }
        void wasm_env_a_b_1(double x) { printf("%g ", x); }
        void wasm_env_a_b_2(long n) { printf("%ld", n); }""")
    assert ingot("run", program, tmp_path / "env.c").stdout == "1 2.5 3"
    twins = [module(name, "(module)") for name in ("a-b", "a_b")]
    assert "the same name as" in ingot("run", program, *twins, status=1).stderr


@pytest.mark.parametrize("in_loop", [False, True])
def test_a_trap_in_a_function_that_was_cut_has_its_name(ingot, module, in_loop):
    steps = "".join(f"""(if (i32.load (i32.const {4 * step}))
        (then (i32.store (i32.const 0) (i32.const {step}))))""" for step in range(3000))
    body = f"{steps} (drop (i32.load (i32.const 70000))) {steps}"
    program = module("program", f"""(module (memory 1)
        (func $large {f"(loop {body} (br_if 0 (i32.load (i32.const 0))))" if in_loop else body})
        (func $main (export "_start") (call $large) (call $large)))""")
    assert ingot("run", program, "-O1", status=1).stderr.splitlines()[1:] == [
        "  in large", "  in main"]


def test_a_program_sees_only_what_it_is_given(ingot, show, tmp_path):
    (given := tmp_path / "given").mkdir()
    (given / "inside").write_text("inside")
    (tmp_path / "secret").write_text("secret")
    (given / "up").symlink_to("../secret")
    (given / "absolute").symlink_to(tmp_path / "secret")
    (given / "near").symlink_to("inside")
    paths = ["/data/near", "/data/../secret", "/data/up", "/data/absolute", tmp_path / "secret"]
    variables = {"SHOWN": "own", "HIDDEN": "own"}
    seen = ingot("run", show, "--dir", f"{given}::/data", "--env", "A=b=c", "--env", "SHOWN", "--",
                 *paths, env=variables).stdout.splitlines()
    assert seen[:3] == ["A=b=c", "SHOWN=own", "inside"]
    assert len(seen) == 7 and "secret" not in seen
    ingot("build", show, "-o", tmp_path / "show")
    assert hosting.checked(tmp_path / "show", "@ingot", "dir", f"{given}::/data", "env", "A=b",
                           "--", "/data/inside", env=variables) == b"A=b\ninside\n"
    assert b"inside" not in hosting.checked(tmp_path / "show", "inside", cwd=given)


def test_the_runner_of_wasi_tests_compares_the_output(show):
    options = type("Options", (), {"target": hosting.HOST, "flags": ""})
    for output, passes in (("A=b\n", True), ("A=c\n", False)):
        show.with_suffix(".json").write_text(json.dumps({"env": {"A": "b"}, "stdout": output}))
        assert (run_wasi_tests.failure_of(show, options) is None) == passes


def test_an_invalid_module_gets_its_offset_function_and_cause(ingot, module):
    path = module("bad", "(module (func) (func $wrong (result i32) (f32.const 0)))")
    report = ingot("compile", path, "-o", path.with_suffix(".o"), status=1).stderr
    assert re.search(r"bad\.wasm: .*at byte 36 \(0x24\): type mismatch", report)
    assert "1 (wrong)" in report


def test_the_text_format_is_refused_with_advice(ingot):
    assert "wasm-tools parse" in ingot("run", PROGRAMS / "traps.wat", status=None).stderr


def test_a_daemon_caches_a_module_and_its_functions(ingot, daemon, module, tmp_path):
    def compile_(path):
        return ingot.json("compile", path, "-O0", "-o", tmp_path / "out.o",
                          "--server", daemon.address)
    assert [compile_(module("traps"))["cache"] for _ in range(2)] == ["miss", "hit"]
    assert daemon.metric("ingot_pass_cpu_seconds_total", **{"pass": "parse"}) > 0
    # A new type and a new function renumber all the others.
    text = (PROGRAMS / "traps.wat").read_text().replace(
        "(tag $failure)", "(type (struct (field i8))) (tag $failure) (func $new (param f32))")
    functions = compile_(module("traps", text))["functions"]
    assert functions["reused"] >= functions["total"] - 2 > 4


def test_a_bare_request_gets_an_object_that_names_its_runtime(daemon, module, rpc):
    request = rpc.messages.CompileRequest()
    request.inputs.add(name="traps.wasm", content=module("traps").read_bytes())
    with grpc.insecure_channel(daemon.address) as channel:
        reply = rpc.stubs.CompilerStub(channel).Compile(request)
    assert b"ingot_wasm_main_v2" in reply.artifacts[0].content


def test_profiles_and_gdb_show_the_names(ingot, module, tmp_path):
    program = tmp_path / "traps"
    ingot("build", module("traps"), "--profile", "count", "-o", program)
    assert hosting.run(program, *EXIT_42[1:], cwd=tmp_path).returncode == 42
    assert re.search(r"choose", ingot("prof", program, cwd=tmp_path).stdout)
    ingot("build", module("traps"), "-g", "-O0", "-o", program)
    output = subprocess.run(["gdb", "-nx", "-batch", "-ex", "break peek", "-ex", "run", "-ex",
                             "backtrace", program], capture_output=True, text=True, timeout=300)
    assert re.findall(r"(?m)^#.* (\w+) \(\)", output.stdout)[:3] == ["peek", "choose", "main"]
