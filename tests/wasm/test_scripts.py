"""The scripts of scripts/, and random modules against Node."""

import compare_with_node
import hosting
import pytest
import run_scripts
import tools

SCRIPTS = sorted((hosting.HERE / "scripts").glob("*.wast"))


@pytest.mark.parametrize("target, flags, env", [
    (hosting.HOST, ["-O0"], {}),
    (hosting.HOST, ["--verify-each"], {"INGOT_GC_STRESS": "16K"}),
    (hosting.HOST, ["-O3"], {}),
    ("aarch64-linux-gnu", ["--generator", "direct"], {}),
    ("aarch64-linux-gnu", ["-O3"], {}),
    ("riscv64-linux-gnu", [], {})])
def test_every_command_passes(wasm_tool, target, flags, env):
    wasm_tool("wasm-tools")
    tools.need_toolchain(target)
    host = hosting.Host(target, flags, env)
    for path in SCRIPTS:
        script = run_scripts.run_script(path, host)
        assert not script.failures
        assert script.counts["passed"] >= path.read_text().count("(assert_") > 0


def test_the_runner_notices_each_kind_of_failure(wasm_tool, tmp_path):
    wasm_tool("wasm-tools")
    (tmp_path / "wrong.wast").write_text("""
        (module (func (export "one") (result i32) (i32.const 1)) (func (export "stop") unreachable))
        (assert_return (invoke "one") (i32.const 2))
        (assert_trap (invoke "one") "unreachable")
        (assert_trap (invoke "stop") "integer overflow")
        (assert_invalid (module) "type mismatch")""")
    script = run_scripts.run_script(tmp_path / "wrong.wast", hosting.Host())
    assert script.counts == {"passed": 1, "failed": 4}


def test_random_modules_agree_with_node(wasm_tool):
    wasm_tool("wasm-tools"), wasm_tool("node")
    host = hosting.Host(flags=["--verify-each"])
    counts, differences = compare_with_node.compare_batch(range(150), host, keep=None)
    assert not differences
    assert counts["results"] > 150 and counts["traps"] > 50
