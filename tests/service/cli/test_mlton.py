"""ingot-mlton in the place of MLton, and the cache of MLton's front end.

The variables EDITS and SEED set the number of random edits and their seed.
"""

import os
import pathlib
import random
import re
import shutil
import signal
import subprocess
import time

import pytest

EDITS = int(os.environ.get("EDITS", 8))
SEED = int(os.environ.get("SEED", 1))
FFI = ("-default-ann", "allowFFI true")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, timeout=300, **options)


@pytest.fixture
def drop_in(ingot, bin_dir, mlton, tmp_path):
    """Runs a link named mlton that is first on PATH."""
    links = tmp_path / "links"
    links.mkdir()
    (links / "mlton").symlink_to(bin_dir / "ingot-mlton")

    def run(*arguments, status=0):
        result = subprocess.run(["mlton", *arguments], cwd=tmp_path, capture_output=True, text=True,
                                env={**ingot.environment, "PATH": f"{links}:{os.environ['PATH']}"})
        assert result.returncode == status, result.stderr
        return result
    return run


def test_a_makefiles_command(drop_in, tmp_path):
    write(tmp_path, {
        "src/tool.sml": 'val now = _import "Time_now" private reentrant: unit -> int;\n'
                        'val () = print (Int.toString (now ()) ^ '
                        'concat (CommandLine.arguments ()))',
        "own.c": '#include "export.h"\n#include "ml-types.h"\n'
                 "PRIVATE Int32 Time_now(void) { return sizeof TEXT + MORE; }\n"})
    drop_in("@MLton", "ram-slop", "0.7", "--", *FFI, "-target", "self", "-codegen", "c",
            "-runtime", "stop", "-cc-opt-quote", '-DTEXT="a b"',
            "-target-cc-opt", "linux", "-DMORE=10",
            "-target-cc-opt", "darwin", "-no-such-flag", "src/tool.sml", "own.c")
    assert output_of(tmp_path / "src/tool", "@MLton", "--") == "14@MLton--"


@pytest.mark.parametrize("settings, is_tuned", [([], True), (["ram-slop", "0.7"], False)])
def test_mltons_heap_is_tuned_unless_there_are_settings(ingot, mlton, tmp_path, settings, is_tuned):
    write(tmp_path, {"main.sml": "val _ = 1"})
    words = [f"--mlton-arg={word}" for word in ["@MLton", *settings, "--"]]
    result = ingot("compile", "-O0", "--explain", *words, tmp_path / "main.sml",
                   "-o", tmp_path / "main.o")
    assert ("live-ratio" in result.stderr, "ram-slop" in result.stderr) == (is_tuned, not is_tuned)


def test_c_and_assembly_get_their_own_options(drop_in, tmp_path):
    write(tmp_path, {"c.c": "int c(void) { return N; }", "a.S": ".data\n.globl a\na: .long N\n",
                     "m.sml": '''val (a, _) = _symbol "a": (unit -> int) * (int -> unit);
                         val c = _import "c": unit -> int;
                         val () = print (Int.toString (10 * a () + c ()))'''})
    built = drop_in(*FFI, "-as-opt", "-DN=5", "-cc-opt", "-DN=6 -x c -lmissing",
                    "m.sml", "a.S", "c.c")
    assert built.stderr == ""
    assert output_of(tmp_path / "m") == "56"


def test_messages_keep_their_slashes_at_the_top_folder(ingot, mlton, tmp_path):
    write(tmp_path, {"a.sml": 'val x: int = 4 / "a/b"'})
    source = (tmp_path / "a.sml").relative_to("/")
    message = ingot("build", source, "-o", tmp_path / "a", cwd="/", status=1).stderr
    assert message.startswith(f"Error: {source} 1.14") and 'in: 4 / "a/b"' in message


def test_what_needs_no_back_end_goes_to_mlton(drop_in, mlton, tmp_path):
    write(tmp_path, {"faulty.sml": 'val n = 1 + "two"\n'})
    assert drop_in().stdout == output_of(mlton)
    assert "faulty.sml 1." in drop_in("-stop", "tc", "faulty.sml", status=1).stderr


def test_every_flag_of_mlton_is_known(drop_in, mlton):
    usage = subprocess.run([mlton, "-expert", "true", "-z"], capture_output=True, text=True).stderr
    flags = set(re.findall(r"^ +(-[a-z0-9-]+)", usage, re.MULTILINE)) - {"-show", "-stop-pass"}
    assert len(flags) > 150
    for flag in flags:
        values = ["linux", "1"] if flag.startswith("-target-") else ["1"]
        errors = drop_in(flag, *values, "-no-such-flag", "1", "a.sml", status=2).stderr
        is_known = "has no flag -no-such-flag" in errors or f"{flag} 1 is not" in errors
        assert is_known or flag == "-target"


def test_the_history_of_an_exception(ingot, mlton, tmp_path):
    write(tmp_path, {"h.sml": 'fun f x = if x = 0 then raise Fail "no" '
                              'else f (x - 1) handle Div => 0\n'
                              "val _ = f (length (CommandLine.arguments ()) + 2)\n"})
    for flags in (["-O2"], ["-O0", "-g"]):
        result = ingot("run", *flags, "-const", "Exn.keepHistory true", "h.sml",
                       cwd=tmp_path, status=1)
        assert result.stderr.splitlines() == [
            "unhandled exception: Fail: no", "with history:", "\tf.<raise> h.sml 1.31",
            *["\tf h.sml 1.5"] * 3, "\t<main>"]


RAISES_ABOVE = {
    "lib/x.sml": 'fun f x = if x = 0 then raise Fail "no" else f (x - 1) handle Div => 0\n'
                 "fun partial 1 = 1\n",
    "src/m.sml": "fun g x = if x = 0 then f 1 else g (x - 1) handle Div => 0\n"
                 "val _ = g (length (CommandLine.arguments ()))\n",
    "src/m.mlb": "$(SML_LIB)/basis/basis.mlb ../lib/x.sml m.sml"}


def test_messages_and_histories_name_files_as_mlton_does(ingot, bin_dir, mlton, tmp_path):
    write(tmp_path, RAISES_ABOVE)

    def errors_of(*command):
        return subprocess.run(command, cwd=tmp_path / "src", env=ingot.environment,
                              capture_output=True, text=True).stderr

    ours, theirs = (
        errors_of(compiler, "-const", "Exn.keepHistory true", "m.mlb") + errors_of("./m")
        for compiler in (bin_dir / "ingot-mlton", mlton))
    assert ours == theirs and "Warning: ../lib/x.sml" in ours and "f ../lib/x.sml" in ours


def test_a_filter_with_no_profile_gets_a_warning(drop_in, tmp_path):
    write(tmp_path, {"faulty.sml": 'val n = 1 + "two"\n'})
    errors = drop_in("-profile-exclude", ".*", "faulty.sml", status=1).stderr
    assert "warning: -profile-exclude does nothing" in errors


LIBRARY = """
val kept = ref [] : int list ref
val () = _export "NAME_add" public: (int -> int) -> unit;
  (fn n => (kept := List.tabulate (n, fn _ => 1) @ !kept; MLton.GC.collect (); length (!kept)))
val () = OS.Process.atExit (fn () => print "NAME closes\\n")
val () = print ("NAME opens " ^ concat (CommandLine.arguments ()) ^ "\\n")
"""
HOST = """#include <stdio.h>
#include "one.h"
#include "two.h"
int main(int argc, const char** argv) {
  one_open(argc, argv);
  two_open(1, argv);
  one_add(100000);
  two_add(7);
  printf("%d %d\\n", one_add(1), two_add(1));
  fflush(stdout);
  one_close();
  two_close();
}
"""


@pytest.mark.parametrize("kind, extension", [("library", "so"), ("archive", "a")])
def test_a_c_program_opens_two_libraries(drop_in, tmp_path, kind, extension):
    for name in ("one", "two"):
        write(tmp_path, {f"lib{name}.sml": LIBRARY.replace("NAME", name), "host.c": HOST})
        drop_in(*FFI, "-format", kind, f"lib{name}.sml")
    output_of("cc", "host.c", f"./libone.{extension}", f"./libtwo.{extension}", "-lgmp", "-lm",
              cwd=tmp_path)
    assert output_of("./a.out", "word", cwd=tmp_path).splitlines() == [
        "one opens word", "two opens ", "100001 8", "one closes", "two closes"]


def descendants(process):
    children = [int(child) for path in pathlib.Path(f"/proc/{process}/task").glob("*/children")
                for child in path.read_text().split()]
    return children + [each for child in children for each in descendants(child)]


@pytest.mark.parametrize("flags", [[], ["--no-cache"]])
@pytest.mark.parametrize("program", ["mlton", "cc"])
def test_a_terminated_build_leaves_nothing(ingot, repository, tmp_path, program, flags):
    write(tmp_path, {"a.sml": "",
                     f"bin/{program}": f"#!/bin/sh\nsleep 600 &\n: >{tmp_path}/started\nwait\n"})
    (tmp_path / "bin" / program).chmod(0o755)
    (tmp_path / "tmp").mkdir()
    source = tmp_path / "a.sml" if program == "mlton" else repository / "examples/fib.ing"
    build = ingot.start("build", *flags, source, "-o", tmp_path / "out", env={
        "TMPDIR": str(tmp_path / "tmp"), "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"})
    while not (tmp_path / "started").exists():
        assert build.poll() is None
        time.sleep(0.02)
    started = descendants(build.pid)
    build.terminate()
    assert build.wait(timeout=120) == -signal.SIGTERM
    assert len(started) >= 2 and not any(os.path.exists(f"/proc/{each}") for each in started)
    assert list((tmp_path / "tmp").iterdir()) == []


class Project:
    """Two checkouts, each with a folder beside it. The program prints what all its parts say."""

    CHOICES = {"a": "01", "b": "01", "outside": "01", "map": "ab", "flag": ["int32", "int64"],
               "part": ["a.sml", "b.sml", "$(PART).sml", "../beside/outside.sml"]}

    def __init__(self, folder):
        self.roots = [folder / "one/app", folder / "far/two/app"]
        self.states = [{name: values[0] for name, values in self.CHOICES.items()}
                       for _ in self.roots]

    def write(self, checkout):
        state = self.states[checkout]
        write(self.roots[checkout], {
            "app.mlb": f"$(SML_LIB)/basis/basis.mlb\n{state['part']}\nmain.sml\n",
            "main.sml": "val () = print (word ^ Int.toString (valOf Int.precision))",
            "a.sml": f'val word = "a{state["a"]}"', "b.sml": f'val word = "b{state["b"]}"',
            "../beside/outside.sml": f'val word = "outside{state["outside"]}"',
            "paths": f"PART {state['map']}\n"})

    def check(self, ingot, checkout, *flags, **options):
        """Returns whether the front end was spared."""
        self.write(checkout)
        state = self.states[checkout]
        result = ingot("run", "-O0", "--explain", "-mlb-path-map", "paths",
                       "-default-type", state["flag"], *flags, "app.mlb",
                       cwd=self.roots[checkout], **options)
        part = pathlib.Path(state["part"].replace("$(PART)", state["map"])).stem
        assert result.stdout == part + state[part] + state["flag"].removeprefix("int")
        return "front-end: hit" in result.stderr


def test_another_checkout_hits_through_a_daemon(ingot, daemon, mlton, tmp_path):
    project = Project(tmp_path)

    def check(checkout):
        return project.check(ingot, checkout, "--server", daemon.address,
                             "--cache-dir", tmp_path / f"cache-{checkout}")
    assert [check(0), check(1)] == [False, True]
    shutil.rmtree(tmp_path / "cache-1")
    for state, outside in zip(project.states, "01"):
        state.update(part="../beside/outside.sml", outside=outside)
    assert [check(0), check(1), check(1)] == [False, False, True]


def test_random_edits_give_no_stale_program(ingot, mlton, tmp_path):
    project, dice, hits = Project(tmp_path), random.Random(SEED), 0
    for _ in range(EDITS):
        checkout, name = dice.randrange(2), dice.choice(list(Project.CHOICES))
        project.states[checkout][name] = dice.choice(Project.CHOICES[name])
        hits += project.check(ingot, checkout)
    print(hits, "hits")
    assert 0 < hits < EDITS
