"""`ingot cc` writes the bytes that Clang alone writes."""

import shutil

import pytest
from launching import CC, CXX, SUBJECT, compare, write

REMOTE = [
    "-O0", "-O1", "-O2", "-O3 -funroll-loops", "-Os", "-Oz",
    "-O0 -g", "-O2 -g", "-O2 -gdwarf-4 -gz", "-O1 -gline-tables-only", "-O0 -g3 -fdebug-macro",
    "-O2 -g -gsplit-dwarf", "-O0 -g -gsplit-dwarf -gdwarf-4", "-O2 -g -gsplit-dwarf=single",
    "-O2 -ffunction-sections -fdata-sections", "-O2 -fPIC", "-O2 -fPIE", "-O2 -fno-pic",
    "-O2 -fPIC -fno-plt -fvisibility=hidden -fno-semantic-interposition",
    "-O0 -fsanitize=address", "-O2 -g -fsanitize=address -fdata-sections",
    "-O1 -fsanitize=thread", "-O2 -fsanitize=undefined", "-O1 -g -fsanitize=address,undefined",
    "-O1 -fsanitize=memory -fsanitize-memory-track-origins", "-O1 -fsanitize=fuzzer-no-link",
    "-O2 -fprofile-instr-generate -fcoverage-mapping", "-O2 -fprofile-generate",
    "-O2 -march=native", "-O3 -ffast-math", "-O2 -Wall -Wextra -Werror -std=c++20 -pthread",
    "-O2 -fstack-protector-strong -D_FORTIFY_SOURCE=2 -ftrivial-auto-var-init=zero",
    "-O2 -fno-omit-frame-pointer -fno-strict-aliasing -fwrapv -fno-rtti",
    "-O2 -flto=thin", "-O2 -g -flto",
    "-O3 --target=x86_64-linux-gnu -march=haswell -ffp-contract=fast -fcf-protection",
    "-O2 -g --target=aarch64-linux-gnu -mbranch-protection=standard",
    "-O2 -g --target=riscv64-linux-gnu -march=rv64gcv",
]

# The service cannot run the back end for these.
WATCHED = [
    "-O2 --coverage", "-O2 -mllvm -inline-threshold=10", "-O2 -Rpass=inline",
    "-O2 -grecord-command-line -g", "-O1 -fsanitize=dataflow", "-O0 -Wframe-larger-than=100",
]


@pytest.fixture
def folder(tmp_path):
    shutil.copy(SUBJECT, tmp_path)
    return tmp_path


@pytest.mark.parametrize("flags", REMOTE)
def test_remote(ingot, daemon, folder, flags):
    command = [CXX, *flags.split(), "-c", folder / "subject.cpp", "-o", "subject.o"]
    assert compare(ingot, daemon.address, folder, *command) in ("miss", "bitcode")


@pytest.mark.parametrize("flags", WATCHED)
def test_watched(ingot, daemon, folder, flags):
    command = [CXX, *flags.split(), "-c", "subject.cpp"]
    assert [compare(ingot, daemon.address, folder, *command) for _ in "12"] == ["miss", "source"]


def test_an_error_of_the_back_end(ingot, daemon, folder):
    command = [CXX, "-Wframe-larger-than=100", "-Werror", "-c", "subject.cpp"]
    assert compare(ingot, daemon.address, folder, *command) == "compile-error"


def test_a_flag_that_bitcode_does_not_carry_is_in_the_key(ingot, daemon, tmp_path):
    write(tmp_path, {"a.c": "int one(void) { return 1; } int two(void) { return 2; }"})
    for flag in ("-fno-function-sections", "-ffunction-sections", "-fno-addrsig"):
        assert compare(ingot, daemon.address, tmp_path, CC, "-O2", flag, "-c", "a.c") == "miss"


def test_a_hit_has_the_split_dwarf_too(ingot, daemon, folder):
    command = [CXX, "-g", "-gsplit-dwarf", "-c", "subject.cpp", "-o", "renamed.o"]
    assert [compare(ingot, daemon.address, folder, *command) for _ in "12"] == ["miss", "source"]
