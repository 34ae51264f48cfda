#!/usr/bin/python3
"""Times compiles through a running daemon: cold against MLton's back end, from source against all
of MLton, after small edits, on one thread and two, as a program grows, for WebAssembly against
Wasmer, and for a tiny program. docs/performance.md gives the method. The exit status is 1 if a warm
compile gives other bytes than a cold one."""

import argparse
import contextlib
import dataclasses
import itertools
import json
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

import sml_edits
from against_mlton import REPOSITORY, Workshop, find_programs, phase_seconds
from costly_shapes import FAMILIES
from daemons import DEFAULT_BIN, Daemon, children, clean_environment, tree_cpu_seconds
from measure import children_seconds, measure

LEVELS = ("-O0", "-O1", "-O2", "-O3")
TINY_PROGRAM = REPOSITORY / "examples/fib.ing"


@dataclasses.dataclass(order=True)
class Cost:
    wall: float
    cpu: float
    reused: str = ""

    def __str__(self) -> str:
        return f"{self.wall:.2f} ({self.cpu:.2f})"


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_head(title: str, *cells: str) -> None:
    print(f"\n{title}\n")
    print_row(*cells)
    print("|---" * len(cells) + "|")


def timed(command: list[str | pathlib.Path], folder: pathlib.Path) -> Cost:
    usage = measure([str(word) for word in command], folder, folder / "log", cpu_limit=3600)
    if usage.status != 0:
        raise SystemExit(f"{command[0]} failed: {(folder / 'log').read_text()}")
    return Cost(usage.wall_seconds, usage.cpu_seconds)


def means(rows: list[list[float]]) -> list[str]:
    return [f"{statistics.geometric_mean(column):.2f}" for column in zip(*rows)]


class Study:
    def __init__(self, options: argparse.Namespace, scratch: pathlib.Path) -> None:
        self.options = options
        self.scratch = scratch
        self.executable = scratch / "program"
        self.daemon_numbers = itertools.count()
        shop = Workshop(options)
        self.sources = {shop.ssa2(path): path for path in find_programs(options.folder).values()
                        if path.stem not in options.skip}
        self.programs = sorted(self.sources, key=lambda path: -path.stat().st_size)
        self.is_sound = True

    @contextlib.contextmanager
    def daemon(self, threads: int = 2) -> Iterator[Daemon]:
        """With an empty cache, and its workers started."""
        folder = self.scratch / f"daemon-{next(self.daemon_numbers)}"
        daemon = Daemon(self.options.bin, folder, "--threads", str(threads))
        try:
            self.build(daemon, REPOSITORY / "examples/lists.ing", "--no-cache")
            yield daemon
        finally:
            daemon.kill()

    def build(self, daemon: Daemon, program: pathlib.Path, *flags: str,
              verb: str = "build") -> Cost:
        def cpu() -> float:
            return children_seconds() + tree_cpu_seconds(daemon.process.pid)
        before, start = cpu(), time.monotonic()
        output = subprocess.check_output(
            [self.options.bin / "ingot", verb, program, "--server", daemon.address, "--json",
             "-o", self.executable, *flags], env=clean_environment())
        wall = time.monotonic() - start
        functions = json.loads(output)["functions"]
        return Cost(wall, cpu() - before, f"{functions['reused']} of {functions['total']}")

    def cold(self, daemon: Daemon, program: pathlib.Path, *flags: str, verb: str = "build") -> Cost:
        return min(self.build(daemon, program, "--no-cache", *flags, verb=verb)
                   for _ in range(self.options.runs))

    def mlton_back_end(self, program: pathlib.Path) -> Cost:
        whole = timed(["mlton", "-verbose", "2", "-output", self.executable, program], self.scratch)
        log = (self.scratch / "log").read_text()
        front = sum(phase_seconds(log, name) for name in ("ssa2Parse", "ssa2Simplify"))
        return Cost(whole.wall - front, whole.cpu - front)

    def levels(self) -> None:
        print_head("With no cache: wall seconds (CPU seconds), and the speed against MLton",
                   "Program", "MLton", *(cell for level in LEVELS for cell in (level, "Speed")))
        rows = []
        with self.daemon() as daemon:
            for program in self.programs[:self.options.largest]:
                rounds = [[self.mlton_back_end(program),
                           *(self.build(daemon, program, "--no-cache", level) for level in LEVELS)]
                          for _ in range(self.options.runs)]
                best: list[Cost] = [min(costs) for costs in zip(*rounds)]
                theirs, *ours = best
                rows.append([theirs.wall / cost.wall for cost in ours])
                print_row(program.stem, theirs, *(f"{cost} | {ratio:.2f}"
                                                  for cost, ratio in zip(ours, rows[-1])))
        print_row("Geometric mean", "", *(f" | {mean}" for mean in means(rows)))

    def from_source(self) -> None:
        print_head("From source, with no cache: CPU seconds, and their share of MLton's",
                   "Program", "MLton", "-O1", "Share", "-O2", "Share")
        rows = []
        with self.daemon() as daemon:
            for program in self.programs[:self.options.largest]:
                source = self.sources[program]
                theirs = timed(["mlton", "-output", self.executable, source], self.scratch).cpu
                ours = [self.cold(daemon, source, level).cpu for level in ("-O1", "-O2")]
                rows.append([own / theirs for own in ours])
                print_row(program.stem, f"{theirs:.2f}",
                          *(f"{own:.2f} | {own / theirs:.2f}" for own in ours))
        print_row("Geometric mean", "", *(f" | {mean}" for mean in means(rows)))

    def edits(self) -> None:
        print_head("At -O2, after a small edit: wall seconds (CPU seconds)", "Program", "Edit",
                   "Cold", "Warm", "Against MLton", "Functions reused", "Bytes")
        ratios = []
        for program in self.programs[:min(3, self.options.largest)]:
            theirs, source = self.mlton_back_end(program), self.sources[program]
            for kind in self.options.edits:
                changed = source.suffix == ".sml" and sml_edits.edited(
                    source, program, kind, self.options.work / "edits", self.options.seed)
                if not changed:
                    print_row(program.stem, kind, "no such edit")
                    continue
                cold, warm, is_same = self.rebuild(program, changed)
                ratios.append([theirs.wall / warm.wall])
                print_row(program.stem, kind, cold, warm, f"{ratios[-1][0]:.1f}", warm.reused,
                          "same" if is_same else "DIFFER")
        print_row("Geometric mean", "", "", "", *means(ratios), "", "")

    def rebuild(self, original: pathlib.Path, changed: pathlib.Path) -> tuple[Cost, Cost, bool]:
        with self.daemon() as daemon:
            self.build(daemon, original)
            warm = self.build(daemon, changed)
            warm_bytes = self.executable.read_bytes()
            cold = self.build(daemon, changed, "--no-cache")
        is_same = warm_bytes == self.executable.read_bytes()
        self.is_sound &= is_same
        return cold, warm, is_same

    def wasm(self) -> None:
        modules = sorted(self.options.modules.glob("*.wasm")) if self.options.modules else []
        if not modules:
            return
        tools = subprocess.check_output([REPOSITORY / "scripts/install-wasm-tools", "wasmer"])
        wasmer = pathlib.Path(tools.decode().strip()) / "wasmer"
        print_head("WebAssembly to an object at -O1: wall seconds (CPU seconds)",
                   "Module", "MB", "Cranelift", "Ingot", "Speed")
        rows = []
        with self.daemon() as daemon:
            for module in modules:
                command = [wasmer, "compile", "--quiet", module, "-o", self.executable]
                theirs = min(timed([*command], self.scratch) for _ in range(self.options.runs))
                ours = self.cold(daemon, module, "-O1", verb="compile")
                rows.append([theirs.wall / ours.wall])
                print_row(module.stem, f"{module.stat().st_size / 1e6:.1f}", theirs, ours,
                          f"{rows[-1][0]:.2f}")
        print_row("Geometric mean", "", "", "", *means(rows))

    def tiny(self) -> None:
        """A hit stands for a bare call: it has the same client and reply, and compiles nothing."""
        print_head("A tiny program to an object: the median wall milliseconds",
                   "A hit", "No cache", "Difference")
        with self.daemon() as daemon:
            def milliseconds(*flags: str) -> float:
                return 1000 * self.build(daemon, TINY_PROGRAM, *flags, verb="compile").wall
            rounds = [(milliseconds(), milliseconds("--no-cache"))
                      for _ in range(50 * self.options.runs)]
        hit, miss = (statistics.median(column) for column in zip(*rounds))
        print_row(f"{hit:.1f}", f"{miss:.1f}", f"{miss - hit:.1f}")

    def threads(self) -> None:
        print_head("At -O2, with no cache", "Program", "One thread", "Two threads", "Speed")
        ratios = []
        with self.daemon(1) as narrow, self.daemon(2) as wide:
            for program in self.programs[:self.options.largest]:
                one, two = self.cold(narrow, program), self.cold(wide, program)
                ratios.append(one.wall / two.wall)
                print_row(program.stem, one, two, f"{ratios[-1]:.2f}")
        print_row("Geometric mean", "", "", f"{statistics.geometric_mean(ratios):.2f}")

    def growth(self) -> None:
        print_head("At -O2, to an object: a program, and one ten times its size",
                   "Shape", "Small", "Large", "Time", "Memory")
        for shape, size in ("many-functions", 1000), ("long-chain", 1000):
            costs, peaks = [], []
            for parts in size, 10 * size:
                program = self.scratch / "generated.ing"
                program.write_bytes(FAMILIES[shape].content(parts))
                with self.daemon() as daemon:
                    costs.append(self.cold(daemon, program, verb="compile"))
                    peaks.append(peak_bytes(daemon.process.pid))
            print_row(shape, *costs, f"{costs[1].wall / costs[0].wall:.1f}",
                      f"{peaks[1] / peaks[0]:.1f}")


def peak_bytes(process: int) -> int:
    """The sum of the peaks of a process and its descendants."""
    status = pathlib.Path(f"/proc/{process}/status").read_text()
    own = 1024 * int(status.partition("VmHWM:")[2].split()[0])
    return own + sum(map(peak_bytes, children(process)))


PARTS = {"levels": Study.levels, "source": Study.from_source, "edits": Study.edits,
         "threads": Study.threads, "growth": Study.growth, "wasm": Study.wasm, "tiny": Study.tiny}


def main() -> int:
    def absolute(text: str) -> pathlib.Path:
        return pathlib.Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", type=absolute, default=REPOSITORY / "bench/sml",
        help="programs as .sml, .mlb or .ssa2 files (default: bench/sml)")
    add("--part", choices=PARTS, action="append", help="measure only this (default: all)")
    add("--largest", type=int, default=10, metavar="N", help="how many programs (default 10)")
    add("--skip", type=lambda text: text.split(","), default=[], metavar="A,B")
    add("--edits", choices=sml_edits.KINDS, nargs="+", default=sml_edits.KINDS, metavar="KIND")
    add("--seed", type=int, help="make each edit at a random place")
    add("--modules", type=absolute, metavar="FOLDER", help="the .wasm files of the part wasm")
    add("--runs", type=int, default=3, help="take the best of so many cold compiles")
    add("--bin", type=absolute, default=DEFAULT_BIN, help="the folder of ingot and ingotd")
    add("--work", type=absolute, help="where MLton's SSA2 is kept (default: under build/bench)")
    options = parser.parse_args()
    options.work = options.work or REPOSITORY / f"build/bench/{options.folder.name}-compiles"
    with tempfile.TemporaryDirectory() as scratch:
        study = Study(options, pathlib.Path(scratch))
        if not study.programs or min(options.runs, options.largest) < 1:
            parser.error(f"nothing to measure in {options.folder}")
        for part in options.part or PARTS:
            PARTS[part](study)
    return 0 if study.is_sound else 1


if __name__ == "__main__":
    sys.exit(main())
