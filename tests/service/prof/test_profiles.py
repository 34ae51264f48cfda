"""Programs profile themselves, and `ingot prof` reports it."""

import gzip
import pathlib
import re
import subprocess

import pytest

PROGRAMS = pathlib.Path(__file__).parent / "programs"
BUFFER = '<b>"; x'
BUILTIN = {"<main>": 0, "<unknown>": 0, "<gc>": 0}


class Profiled:
    """A program that has been built and run once."""

    def __init__(self, ingot, folder, name, *flags):
        self.ingot, self.path, self.profile = ingot, folder / "program", folder / "ingot.prof"
        ingot("build", name, "-o", self.path, "--verify-each", *flags, cwd=PROGRAMS)
        self.run = subprocess.run([self.path], cwd=folder, env={"INGOT_GC_STATS": "1"},
                                  capture_output=True, text=True, timeout=300)

    def prof(self, *arguments, **options):
        return self.ingot("prof", self.path, self.profile, *arguments, **options)

    def report(self):
        return self.ingot.json("prof", self.path, self.profile)

    def costs(self, column="self"):
        return {function["name"]: function[column] for function in self.report()["functions"]}

    def bytes_allocated(self):
        return int(re.search(r"bytes allocated: (\d+)", self.run.stderr)[1])


@pytest.fixture
def profiled(ingot, tmp_path):
    return lambda name, *flags: Profiled(ingot, tmp_path, name, *flags)


@pytest.fixture(scope="module")
def counted(ingot, tmp_path_factory):
    return Profiled(ingot, tmp_path_factory.mktemp("counted"), "counts.ing", "--profile", "count",
                    "--profile-stack")


@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["--profile-stack"]])
def test_counts_are_exact(profiled, flags):
    program = profiled("counts.ing", "--profile", "count", *flags)
    assert (program.run.returncode, program.run.stdout.strip()) == (3, "55")
    assert program.costs() == {"start": 1, "fib": 177, "never": 0, "build": 101, "risky": 4,
                               "fail": 4, BUFFER: 1, **BUILTIN}


@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["--profile-stack"]])
def test_bytes_are_exact(profiled, flags):
    program = profiled("counts.ing", "--profile", "alloc", *flags)
    costs = {name: cost for name, cost in program.costs().items() if cost}
    assert costs == {"build": 2400, "risky": 96, BUFFER: 8016}
    assert program.report()["total"] == program.bytes_allocated()


def test_an_excluded_function_is_charged_to_its_caller(profiled):
    costs = profiled("counts.ing", "--profile", "alloc", "--profile-exclude", ".*",
                     "--profile-include", r".*\.src", "--profile-exclude", "lib.*",
                     "--profile-exclude", "app").costs()
    assert "build" not in costs and costs["start"] == 2400


def test_c_calls_are_entries(profiled):
    costs = profiled("counts.ing", "--profile", "count", "--profile-c", "app.src").costs()
    assert (costs["<ingot_print_i64>"], costs["<exit>"]) == (1, 1)


def test_stacks_are_charged_once_and_calls_are_listed(counted):
    cumulative = counted.costs("cumulative")
    assert (cumulative["fib"], cumulative["risky"], cumulative["start"]) == (177, 8, 288)
    report = counted.report()
    calls = {tuple(report["functions"][index]["name"] for index in call)
             for call in report["calls"]}
    assert calls == {("<main>", "start"), ("start", "fib"), ("fib", "fib"), ("start", "build"),
                     ("start", "risky"), ("risky", "fail"), ("start", BUFFER)}


@pytest.mark.parametrize("flags", [["time"], ["time-field"], ["time", "--profile-stack"]])
def test_time_is_shared_among_inlined_functions(profiled, flags):
    costs = profiled("shares.ing", "--profile", *flags).costs()
    shares = [100 * costs[name] / sum(costs.values()) for name in ("large", "medium", "small")]
    assert shares == pytest.approx([70, 20, 10], abs=5)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_an_uncaught_exception_prints_its_stack(profiled, level):
    run = profiled("uncaught.ing", "--profile", "call-stack", level).run
    stack = ("  in inner (uncaught.ing:{})\n  in outer (uncaught.ing:10)\n"
             "  in main (uncaught.ing:17)\n")
    assert run.returncode == 1
    assert run.stderr.startswith(stack.format(5) + "ingot: uncaught exception\n" + stack.format(6))


def test_a_program_reads_a_stack_later(ingot, tmp_path):
    (tmp_path / "read.c").write_text("""#include <ingot/profile.h>
#include <stdio.h>
__attribute__((destructor)) static void show(void) {
  IngotSourceStack stack = ingot_raised_source_stack();
  for (; stack != 0; stack = ingot_source_stack_below(stack))
    printf("%s:%u ", ingot_source_stack_top(stack)->name, ingot_source_stack_top(stack)->line);
}""")
    run = ingot("run", "--profile", "call-stack", PROGRAMS / "uncaught.ing", tmp_path / "read.c",
                status=1)
    assert run.stdout == "inner:6 outer:10 main:17 "


def test_an_uncaught_exception_leaves_a_profile(profiled):
    costs = profiled("uncaught.ing", "--profile", "count").costs()
    assert costs == {"main": 1, "outer": 1, "inner": 1, **BUILTIN}


def test_a_coroutine_has_its_own_stack(profiled):
    run = profiled("coroutine.ing", "--profile", "call-stack", "-O0").run
    assert re.findall(r"  in (\w+)", run.stderr) == ["worker", "resume", "main"]


@pytest.mark.parametrize("level", ["-O0", "-O1", "-O3"])
def test_gdb_breaks_on_a_line_and_prints_a_backtrace(profiled, level):
    program = profiled("uncaught.ing", "-g", level)
    output = subprocess.run(
        ["gdb", "-nx", "-batch", "-ex", "break uncaught.ing:5", "-ex", "run", "-ex", "backtrace",
         program.path], capture_output=True, text=True, timeout=300).stdout
    assert re.findall(r"^#.* (\w+) \(\) at uncaught.ing:(\d+)", output, re.MULTILINE) == [
        ("inner", "5"), ("outer", "10"), ("main", "17")]


def test_markers_cost_nothing_without_a_profile(ingot, tmp_path):
    text = (PROGRAMS / "counts.ing").read_text()
    (tmp_path / "bare.ing").write_text(re.sub(r"(?m)^ *(enter\[|leave\[|source ).*", "", text))
    ingot("compile", tmp_path / "bare.ing", "-o", tmp_path / "bare.o")
    ingot("compile", PROGRAMS / "counts.ing", "-o", tmp_path / "marked.o")
    assert (tmp_path / "bare.o").read_bytes() == (tmp_path / "marked.o").read_bytes()


def test_the_mode_is_part_of_the_cache_key(ingot, daemon, tmp_path):
    results = [ingot.json("compile", PROGRAMS / "counts.ing", "-o", tmp_path / "out.o", "--server",
                          daemon.address, "--profile", mode)["cache"] == "hit"
               for mode in ("count", "alloc", "count")]
    assert results == [False, False, True]


def test_standard_ml(profiled, mlton):
    program = profiled("counts.sml", "--profile", "alloc")
    report = program.report()
    assert report["total"] == program.bytes_allocated()
    assert {function["file"] for function in report["functions"]} == {"counts.sml", ""}
    assert program.costs()["upto"] == 100000 * 24


def test_a_function_that_became_a_loop_counts_every_call(profiled, mlton):
    assert profiled("mixed.sml", "--profile", "count").costs()["runs"] == 21


def test_profiles_are_summed(counted):
    assert re.search(r" 354 .* fib app.src:10\n", counted.prof(counted.profile).stdout)


def test_reports_keep_names_as_text(counted, tmp_path):
    folded = counted.prof("--folded", "-").stdout.splitlines()
    assert "<main>;start app.src:1;risky app.src:30;fail app.src:40 4" in folded
    assert '<main>;start app.src:1;<b>"\\x3b x app.src:50 1' in folded
    counted.prof("--flame", tmp_path / "flame.html", "--graph", tmp_path / "graph.svg",
                 "--pprof", tmp_path / "out.pb.gz")
    for picture in ("flame.html", "graph.svg"):
        text = (tmp_path / picture).read_text()
        assert "&lt;b&gt;" in text and "<b>" not in text
    assert BUFFER.encode() in gzip.decompress((tmp_path / "out.pb.gz").read_bytes())
    graph = counted.prof("--graph", "-", "--threshold", "10").stdout
    assert "fib" in graph and "risky" not in graph


@pytest.mark.parametrize("change, cause", [
    (lambda text: text[:-8], "is truncated"),
    (lambda text: "", "is truncated"),
    (lambda text: "hello\n", "is no profile"),
    (lambda text: text.replace("ingot-profile 1", "ingot-profile 2"), "version"),
    (lambda text: text.replace("executable ", "executable 00"), "another executable"),
    (lambda text: text.replace("frame 0 ", "frame 99 "), "damaged"),
])
def test_a_bad_profile_is_refused(ingot, counted, tmp_path, change, cause):
    (tmp_path / "bad.prof").write_text(change(counted.profile.read_text()))
    assert cause in ingot("prof", counted.path, tmp_path / "bad.prof", status=1).stderr


def test_bad_flags_are_refused(ingot, tmp_path):
    compile_ = ["compile", PROGRAMS / "counts.ing", "-o", tmp_path / "out.o"]
    assert "--profile MODE" in ingot(*compile_, "--profile-stack", status=2).stderr
    result = ingot(*compile_, "--profile", "count", "--profile-include", "(", status=None)
    assert result.returncode != 0 and "regular expression" in result.stderr
