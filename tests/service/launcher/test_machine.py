"""Whatever Clang learns from its machine is in the source key, and what it does there is done."""

import contextlib
import os
import pty
import subprocess
import termios

import pytest
from launching import CC, WATCHED, write

COMPILE = (CC, "-c", "a.c")


def test_the_size_of_a_file_that_is_not_read(cc, tmp_path):
    write(tmp_path, {"a.c": "".join(
        f'#if __has_embed("data" clang::offset({offset})) == __STDC_EMBED_FOUND__\n'
        f"int beyond_{offset};\n#endif\n" for offset in (0, 3))})
    outcomes = []
    for content in ("", "ab", "cd", "abcdef"):
        write(tmp_path, {"data": content})
        outcomes.append(cc(*COMPILE, "-std=c23"))
    assert outcomes == ["miss", "miss", "source", "miss"]


def test_two_names_of_one_include_folder(cc, tmp_path):
    write(tmp_path, {"a.c": "#include <n.h>", "first/n.h":
                     "#if __has_include_next(<n.h>)\nint twice;\n#endif\n"})
    (tmp_path / "second").symlink_to("first")
    assert cc(*COMPILE, "-Ifirst", "-Isecond") == "miss"
    (tmp_path / "second").unlink()
    write(tmp_path, {"second/n.h": ""})
    assert cc(*COMPILE, "-Ifirst", "-Isecond") == "miss"


def test_a_lookup_that_fails_in_another_way(cc, tmp_path):
    write(tmp_path, {"a.c": "#include <n.h>", "first/keep": "", "last/n.h": "int n;"})
    assert cc(*COMPILE, "-Ifirst", "-Ilast") == "miss"
    (tmp_path / "first/n.h").symlink_to("n.h")
    assert cc(*COMPILE, "-Ifirst", "-Ilast") == "compile-error"


def test_a_real_name_in_another_case(cc, tmp_path):
    write(tmp_path, {"a.c": '#include "name.h"', "name.h": "int n;"})
    assert cc(*COMPILE) == "miss"
    (tmp_path / "name.h").rename(tmp_path / "Name.h")
    (tmp_path / "name.h").symlink_to("Name.h")
    assert cc(*COMPILE) == "bitcode"


def test_a_touched_file_still_hits(cc, tmp_path):
    write(tmp_path, {"a.c": "int n;"})
    assert cc(*COMPILE) == "miss"
    os.utime(tmp_path / "a.c", (1, 1))
    assert cc(*COMPILE) == "source"


def test_a_config_file_and_what_it_includes(cc, tmp_path):
    write(tmp_path, {"a.c": "int n = N;", "flags.cfg": "@more.cfg"})
    outcomes = []
    for value in "121":
        write(tmp_path, {"more.cfg": f"-DN={value}"})
        outcomes.append(cc(*COMPILE, "--config=./flags.cfg"))
    assert outcomes == ["miss", "miss", "source"]


def test_a_variable_that_only_some_commands_read(cc, tmp_path):
    write(tmp_path, {"a.c": "int n = N;", "one/my.cfg": "-DN=1", "two/my.cfg": "-DN=2"})
    command = (*COMPILE, "--config-user-dir=~", "--config=my.cfg")
    assert [cc(*command, env={"HOME": str(tmp_path / home), "UNREAD": str(turn)})
            for turn, home in enumerate(("one", "two", "one"))] == ["miss", "miss", "source"]


@pytest.mark.parametrize("flags", ["-march=native", "-Xarch_host -march=native", "-mtune=native",
                                   "--config=./flags.cfg"])
def test_the_cpu_is_in_the_key_however_it_is_asked_for(ingot, server, tmp_path, flags):
    write(tmp_path, {"a.c": "int n;", "flags.cfg": "-march=native"})
    launch = ("cc", "--explain", "--server", server, *COMPILE)
    assert "source host-cpu:" in ingot(*launch, *flags.split(), cwd=tmp_path).stderr
    assert "source host-cpu:" not in ingot(*launch, cwd=tmp_path).stderr


@pytest.mark.parametrize("outcomes, source, flags", [
    ("miss miss", '#pragma GCC dependency "flags.cfg"', ""),
    ("miss miss", '_Pragma("clang dependency \\"flags.cfg\\"")', ""),
    ("not-understood not-understood", "", "--config=./flags.cfg"),
    ("miss source", "", "-Wp,@defines"),
    ("special-file special-file", '#include "/dev/null"', ""),
    ("special-file special-file", 'char text[] = {\n#embed "/proc/sys/kernel/ostype"\n};', "-w"),
    ("miss source", 'asm(".print \\"said by the assembler\\"");', ""),
    ("miss source", 'asm(".incbin \\"defines\\"");', ""),
    ("miss source", "int f(void) { return 1; }", "-g --target=bpf"),
    ("miss source", "int f(void) { return 1; }", "-Xclang -target-feature -Xclang +absent"),
])
def test_what_the_service_cannot_do_is_watched_or_local(cc, tmp_path, outcomes, source, flags):
    write(tmp_path, {"a.c": source, "flags.cfg": "-MJ commands.d", "defines": "-DN"})
    assert [cc(*COMPILE, *flags.split()) for _ in "12"] == outcomes.split()


def test_deep_recursion_is_not_local(cc, tmp_path):
    write(tmp_path, {"a.c": "template <int N> struct A : A<N - 1> {}; template <> struct A<0> {};"
                            "A<1500> a;"})
    assert cc(CC, "-xc++", "-w", "-ftemplate-depth=5000", "-c", "a.c") == "miss"


@pytest.mark.parametrize("text", ['-I "" -DN=2', '"" -DN=3', "-DN='4'\\\n", '-DN=5 "'])
def test_odd_response_files(cc, tmp_path, text):
    write(tmp_path, {"a.c": "#ifndef N\n#define N 1\n#endif\nint n = N;", "flags": text})
    assert [cc(*COMPILE, "@flags") for _ in "12"] == ["miss", "source"]


def on_terminal(command, columns, **options):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    subprocess.run(command, stdout=theirs, stderr=theirs, check=True, **options)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as screen, contextlib.suppress(OSError):
        while data := screen.read(4096):
            shown += data
    return shown


@pytest.mark.parametrize("compiler", WATCHED)
def test_a_watched_compiler_colours_its_warnings(ingot, tmp_path, compiler):
    write(tmp_path, {"a.c": "int f(void) { int unused; return 0; }"})
    command, screens = [compiler, "-Wall", "-c", "a.c"], set()
    for terminal in 2 * ["xterm", "dumb"]:
        env = {**ingot.environment, "TERM": terminal}
        alone, launched = (on_terminal([*prefix, *command], 80, cwd=tmp_path, env=env)
                           for prefix in ((), (ingot.path, "cc")))
        assert launched == alone
        screens.add(b"\x1b[" in alone)
    assert screens == {True, False}
    assert ingot.json("stats")["source_hits"] == 2


def test_warnings_are_laid_out_for_their_terminal(ingot, server, tmp_path):
    write(tmp_path, {"a.c": "int f(void) { " + "f(); " * 20 + "int unused; return 0; }",
                     "plain.cfg": "-fno-color-diagnostics"})
    screens = set()
    for columns, variables, flags in 2 * [
            (200, {}, []), (40, {}, []), (40, {"COLUMNS": "60"}, []), (40, {"TERM": "dumb"}, []),
            (200, {"NO_COLOR": "1"}, []), (50, {}, ["--config=./plain.cfg"])]:
        command = [*COMPILE, "-Wall", *flags]
        env = {**ingot.environment, "TERM": "xterm", "NO_COLOR": "", "COLUMNS": "", **variables}
        alone, launched = (on_terminal([*prefix, *command], columns, cwd=tmp_path, env=env)
                           for prefix in ((), (ingot.path, "cc", "--server", server)))
        assert launched == alone
        screens.add(alone)
    assert len(screens) == 6


def test_a_quiet_compile_hits_on_any_terminal(cc, ingot, server, tmp_path):
    write(tmp_path, {"a.c": "int n;"})
    on_terminal([ingot.path, "cc", "--server", server, *COMPILE], 80, cwd=tmp_path,
                env=ingot.environment)
    assert cc(*COMPILE) == "source"


@pytest.mark.parametrize("kind", ["symbolic link", "dangling link", "hard link", "private file"])
def test_outputs_are_written_as_clang_writes_them(ingot, server, tmp_path, kind):
    def after(name, *launcher):
        folder = write(tmp_path / name, {"a.c": "int n;", "store/keep": ""})
        for output in ("a.o", "a.d", "a.dwo"):
            path, other = folder / output, folder / "store" / output
            if kind != "dangling link":
                other.write_text("old")
                other.chmod(0o600)
            {"hard link": path.hardlink_to, "private file": lambda old: old.rename(path)}.get(
                kind, path.symlink_to)(other)
        subprocess.run([*launcher, *COMPILE, "-g", "-gsplit-dwarf", "-MD",
                        "-fdebug-compilation-dir=."], cwd=folder, env=ingot.environment, check=True)
        return {path.relative_to(folder): (path.lstat().st_mode, path.stat().st_nlink,
                                           path.read_bytes()) for path in folder.rglob("a.*")}

    launcher = (ingot.path, "cc", "--server", server)
    assert [after("miss", *launcher), after("hit", *launcher)] == [after("alone")] * 2
