"""GCC and other versions of Clang: all that they read is in the key, and all that they write is
given back."""

import os
import shutil
import signal
import subprocess

import pytest
import tools
from launching import CC, CXX, WATCHED, launch, write

from service.support import is_running, wait_until

ALL_CXX = [CXX, *WATCHED.values()]


@pytest.fixture(params=WATCHED)
def compiler(request):
    return request.param


@pytest.mark.parametrize("flags", [
    "-O2 -g -Wall -MD -MP", "-Wall -fdiagnostics-color=always", "-g -gsplit-dwarf", "-pipe",
    "-fstack-usage", "--coverage -frandom-seed=1", "-Wp,-MMD,deps/y.d -o deps/other.o", "@flags"])
def test_files_and_messages_are_replayed(cc, tmp_path, compiler, flags):
    write(tmp_path, {"a.c": "#include <stdio.h>\nint f(void) { int unused; return EOF; }",
                     "deps/keep": "", "flags": "-Wall\r\n-MD"})
    assert [cc(compiler, "-c", "a.c", *flags.split()) for _ in "12"] == ["miss", "source"]


def test_a_cross_compiler(cc, tmp_path):
    tools.need_toolchain("riscv64-linux-gnu")
    write(tmp_path, {"a.c": "#include <stdio.h>\nint n = EOF;"})
    assert [cc(name, "-c", "a.c") for name in 2 * ["riscv64-linux-gnu-gcc", "gcc"]] == [
        "miss", "miss", "source", "source"]


@pytest.mark.parametrize("shadow", ["first/n.h", "missing/n.h", "n.h"])
def test_a_new_header_shadows_an_old_one(cc, tmp_path, compiler, shadow):
    write(tmp_path, {"a.c": '#include "n.h"\nint n = N;', "last/n.h": "#define N 1", "first/x": ""})
    command = (compiler, "-Ifirst", "-Imissing", "-Ilast", "-c", "a.c")
    assert [cc(*command), cc(*command)] == ["miss", "source"]
    write(tmp_path, {shadow: "#define N 2"})
    assert cc(*command) == "miss"


def test_a_folder_that_is_named_like_an_output(cc, tmp_path, compiler):
    outcomes = []
    for number in "112":
        write(tmp_path, {"a.c": '#include "a.ci/n.h"\nint n = N;',
                         "a.ci/n.h": f"#define N {number}"})
        outcomes.append(cc(compiler, "-c", "a.c"))
    assert outcomes == ["miss", "source", "miss"]


def test_a_new_header_under_proc_self_cwd(cc, tmp_path, compiler):
    write(tmp_path, {"a.c": "#include <n.h>\nint n = N;", "last/n.h": "#define N 1"})
    command = (compiler, "-I/proc/self/cwd/first", "-Ilast", "-c", "a.c")
    assert [cc(*command), cc(*command)] == ["miss", "source"]
    write(tmp_path, {"first/n.h": "#define N 2"})
    assert [cc(*command), cc(*command)] == ["miss", "source"]


def test_a_file_that_is_appended_to_is_not_stored(cc, tmp_path):
    write(tmp_path, {"a.c": "int n;"})
    assert cc("gcc", "-c", "a.c", env={"DEPENDENCIES_OUTPUT": "a.d"}) == "not-understood"


def test_a_compiler_that_was_built_with_a_sanitizer(cc, tmp_path):
    write(tmp_path, {"a.c": "int n;", "driver.c": """#include <unistd.h>
        int main(int count, char** words) { words[0] = "gcc"; execvp("gcc", words); }"""})
    subprocess.run(["gcc", "-fsanitize=address", "driver.c", "-o", "my-gcc"], cwd=tmp_path,
                   check=True)
    cc("./my-gcc", "-c", "a.c")


def test_a_limit_on_file_size_that_the_compiler_keeps(ingot, bin_dir, tmp_path):
    write(tmp_path, {"a.c": "int n;"})
    subprocess.run(["prlimit", "--fsize=4096", bin_dir / "ingot-cc", "gcc", "-c", "a.c"],
                   cwd=tmp_path, env=ingot.environment, check=True)
    assert (tmp_path / "a.o").exists()


def test_only_the_variables_that_are_read_count(cc, tmp_path, compiler):
    write(tmp_path, {"a.c": "#if __has_include(<x.h>)\nint x;\n#endif", "x/x.h": ""})
    settings = [{}, {"UNREAD": "1", "LANG": "C", "PATH": f"/nowhere:{os.environ['PATH']}"},
                {"CPATH": "x"}]
    assert [cc(compiler, "-c", "a.c", env=env) for env in settings] == ["miss", "source", "miss"]


@pytest.mark.parametrize("name", [CC, *WATCHED])
def test_assembly_and_what_it_includes(cc, tmp_path, name):
    write(tmp_path, {"a.S": '#include "a.h"\n.incbin DATA\n', "a.h": '#define DATA "data"'})
    outcomes = []
    for data in "aab":
        write(tmp_path, {"data": data})
        outcomes.append(cc(name, "-c", "a.S"))
    assert outcomes == ["miss", "source", "miss"]


@pytest.mark.parametrize("macro", ["__DATE__", "__TIME ## STAMP__"])
def test_the_time_is_not_stored(cc, tmp_path, compiler, macro):
    write(tmp_path, {"a.c": f"#define NOW {macro}\nint size = sizeof NOW;"})
    assert [cc(compiler, "-c", "a.c") for _ in "12"] == ["miss", "miss"]


def test_the_time_is_not_stored_where_no_zone_is_read(ingot, tmp_path):
    write(tmp_path, {"a.c": "char now[] = __TIME__;"})
    outcomes = [launch(ingot, tmp_path, "gcc", "-c", "a.c", env={"TZ": ":"}) for _ in "12"]
    assert outcomes == ["miss", "miss"]


def test_old_counts_of_coverage_are_removed(ingot, tmp_path):
    command = ("gcc", "--coverage", "-frandom-seed=1", "-c", "a.c")
    assert launch(ingot, write(tmp_path, {"a.c": "int f(void) { return 1; }"}), *command) == "miss"
    launch(ingot, write(tmp_path, {"a.gcda": "old"}), *command)
    assert not (tmp_path / "a.gcda").exists()


def test_gcc_writes_through_a_link(ingot, tmp_path):
    launch(ingot, write(tmp_path, {"a.c": "int n;", "target": "old"}), "gcc", "-S", "a.c")
    expected = (tmp_path / "a.s").read_text()
    (tmp_path / "a.s").unlink()
    (tmp_path / "a.s").symlink_to("target")
    launch(ingot, tmp_path, "gcc", "-S", "a.c")
    assert (tmp_path / "target").read_text() == expected


@pytest.mark.parametrize("pragma", ["#pragma once", "#pragma\tonce", '_Pragma("once")'])
def test_pragma_once_of_gcc_compares_times(cc, tmp_path, pragma):
    header = f"{pragma}\n+ 1\n"
    write(tmp_path, {"a.c": 'int n = 0\n#include "a.h"\n#include "b.h"\n;', "a.h": header,
                     "b.h": header})
    os.utime(tmp_path / "a.h", (1, 1))
    for time in (1, 2):
        os.utime(tmp_path / "b.h", (time, time))
        assert cc("gcc", "-c", "a.c") == "miss"


def test_a_compiler_is_known_by_its_programs(cc, tmp_path):
    write(tmp_path, {"a.c": "int n;", "bin/keep": ""})
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    assert cc("gcc", "-c", "a.c", env=env) == "miss"
    assembler = shutil.copy(shutil.which("as"), tmp_path / "bin")
    assert [cc("gcc", "-c", "a.c", env=env) for _ in "12"] == ["miss", "source"]
    with open(assembler, "ab") as program:
        program.write(b"another build")
    assert cc("gcc", "-c", "a.c", env=env) == "miss"


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def test_every_variable_counts_for_a_script(cc, tmp_path):
    write(tmp_path, {"a.c": "int n = N;"})
    wrapper = script(tmp_path / "my-gcc", 'exec gcc $MORE "$@"')
    assert [cc(wrapper, "-c", "a.c", env={"MORE": f"-DN={n}"}) for n in "121"] == [
        "miss", "miss", "source"]


def test_a_process_that_outlives_the_compiler_goes_on_working(ingot, tmp_path):
    write(tmp_path, {"a.c": "int n;"})
    wrapper = script(tmp_path / "my-gcc", "(for i in $(seq 600); do [ -e go ] && break; sleep 0.1; "
                                          'done; cp a.c copy) >/dev/null 2>&1 &\nexec gcc "$@"')
    assert launch(ingot, tmp_path, wrapper, "-c", "a.c") == "not-understood"
    (tmp_path / "go").touch()
    wait_until((tmp_path / "copy").exists)


def test_a_signal_reaches_the_compiler(ingot, tmp_path):
    write(tmp_path, {"a.c": ""})
    wrapper = script(tmp_path / "my-gcc", "echo $$ >id.new; mv id.new id; exec sleep 600")
    running = subprocess.Popen([ingot.path, "cc", wrapper, "-c", "a.c"], cwd=tmp_path,
                               env=ingot.environment)
    wait_until((tmp_path / "id").exists)
    running.terminate()
    assert running.wait(60) == -signal.SIGTERM
    assert not is_running(int((tmp_path / "id").read_text()))


def test_a_profile_is_in_the_key(ingot, tmp_path):
    write(tmp_path, {"a.c": "int main(int n, char **v) { return n > 1 ? **v == 0 : 0; }"})
    subprocess.run("gcc -O2 -fprofile-generate -c a.c && gcc -fprofile-generate a.o", shell=True,
                   cwd=tmp_path, check=True)
    outcomes = []
    for _ in "12":
        subprocess.run(["./a.out"], cwd=tmp_path, check=True)
        outcomes += [launch(ingot, tmp_path, "gcc", "-O2", "-fprofile-use", "-c", "a.c")
                     for _ in "12"]
    assert outcomes == ["miss", "source", "miss", "source"]


class Precompiled:
    """A checkout with a precompiled header, and the commands that CMake has for it."""

    def __init__(self, ingot, root, compiler):
        self.ingot, self.root, self.compiler = ingot, root, compiler
        self.header = root / "build/made.hxx"
        write(root, {"all.h": "#include <cstddef>\nenum { kLimit = 1 };\n",
                     "a.cc": "std::size_t limit = kLimit;", "build/made.cxx": "",
                     "build/CMakeCache.txt": f"\nCMAKE_HOME_DIRECTORY:INTERNAL={root}\n",
                     "build/made.hxx": f'/* Made. */\n#include "{root}/all.h"\n'})
        if compiler == "g++":
            self.made, self.makes = f"{self.header}.gch", ["-include", self.header]
            self.uses = ["-Winvalid-pch", *self.makes]
        else:
            self.made = f"{self.header}.pch"
            self.makes = ["-Xclang", "-emit-pch", "-Xclang", "-include", "-Xclang", self.header]
            self.uses = ["-Xclang", "-include-pch", "-Xclang", self.made, *self.makes[2:]]

    def make(self):
        return launch(self.ingot, self.root / "build", self.compiler, *self.makes,
                      "-x", "c++-header", "-o", self.made, "-c",
                      self.root / "build/made.cxx")

    def use(self, cc):
        return cc(self.compiler, *self.uses, "-MD", "-c", self.root / "a.cc",
                  folder=self.root / "build")


@pytest.mark.parametrize("name", ALL_CXX)
def test_checkouts_share_what_they_make_with_a_precompiled_header(ingot, cc, tmp_path, name):
    one, two = (Precompiled(ingot, tmp_path / root, name) for root in ("one", "the/other"))
    assert [one.make(), one.use(cc)] == ["miss", "miss"]
    assert [one.make(), one.use(cc)] == ["source", "source"]
    assert [two.make(), two.use(cc)] == ["miss", "source"]
    write(two.root, {"all.h": "#include <cstddef>\nenum { kLimit = 2 };\n"})
    assert [two.make(), two.use(cc)] == ["miss", "miss"]


@pytest.mark.parametrize("name", ALL_CXX)
def test_a_precompiled_header_that_has_the_root_in_it(ingot, cc, tmp_path, name):
    for root in ("one", "the/other"):
        checkout = Precompiled(ingot, tmp_path / root, name)
        write(checkout.root, {"all.h": "#include <cstddef>\nenum { kLimit = sizeof __FILE__ };\n"})
        assert [checkout.make(), checkout.use(cc)] == ["miss", "miss"]


def test_clang_refuses_a_header_whose_source_was_touched(ingot, cc, tmp_path):
    checkout = Precompiled(ingot, tmp_path, CXX)
    assert [checkout.make(), checkout.use(cc)] == ["miss", "miss"]
    os.utime(tmp_path / "all.h", (1, 1))
    assert checkout.use(cc) == "compile-error"
    assert [checkout.make(), checkout.use(cc)] == ["miss", "source"]
