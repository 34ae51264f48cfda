"""A seeded slice of the differential test. docs/testing.md says how to run more."""

import subprocess

import pytest


@pytest.fixture
def compare(build_dir, tmp_path):
    def run(*flags):
        return subprocess.run(
            [build_dir / "tests/bin/ingot-random", "--output", tmp_path, *map(str, flags)],
            capture_output=True, text=True)
    return run


@pytest.mark.parametrize("count, flags", [
    (500, ["--seed", 1]),
    (40, ["--seed", 10000, "--size", 60]),
    (100, ["--seed", 15000, "--always-both"]),
    (2000, ["--seed", 20000, "--no-native"]),
    (200, ["--seed", 25000, "--generator", "direct", "--target", "x86_64-linux-gnu",
           "--cpu", "x86-64-v2"]),
    (100, ["--seed", 30000, "--target", "aarch64-linux-gnu"]),
    (30, ["--seed", 40000, "--target", "riscv64-linux-gnu"]),
])
def test_compiled_programs_agree_with_the_interpreter(compare, tmp_path, count, flags):
    result = compare("--count", count, *flags)
    shrunk = "".join(path.read_text() for path in tmp_path.iterdir())
    assert result.returncode == 0, result.stdout + result.stderr + shrunk
    assert result.stdout.startswith(f"{count} agree, 0 fail")


def test_a_seed_names_one_program(compare):
    first, again, other = (compare("--print", "--seed", seed).stdout for seed in (7, 7, 8))
    assert first == again != other


def test_a_wrong_runtime_is_caught_and_the_program_is_shrunk(build_dir, tmp_path):
    """Links the programs with an ingot_print_i64 that drops the sign."""
    (tmp_path / "wrong.c").write_text(
        '#include <stdio.h>\n'
        'void __wrap_ingot_print_i64(long value) { printf("%lu", value); }\n')
    compiler = tmp_path / "cc"
    compiler.write_text(
        f'#!/bin/sh\nexec /usr/bin/cc "$@" {tmp_path}/wrong.c -Wl,--wrap=ingot_print_i64\n')
    compiler.chmod(0o755)
    result = subprocess.run(
        [build_dir / "tests/bin/ingot-random", "--output", tmp_path, "--count", "20", "--size", "3",
         "--shrink-seconds", "600"],
        capture_output=True, text=True, env={"PATH": f"{tmp_path}:/usr/bin:/bin"})
    assert result.returncode == 1 and "native code differs" in result.stdout, result.stderr
    [failure] = tmp_path.glob("failure-*.ing")
    body = [line for line in failure.read_text().splitlines() if line.startswith("  ")]
    assert len(body) <= 12 and any("@ingot_print_i64" in line for line in body)
