#!/usr/bin/python3
"""Times compiles from SSA2 to an executable through a running daemon: cold against MLton's back
end, after a small edit, on one thread and two, and as a program grows. docs/performance.md gives
the method. The exit status is 1 if a warm compile gives other bytes than a cold one."""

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

LEVELS = ("-O0", "-O1", "-O2")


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
        log = self.scratch / "log"
        usage = measure(["mlton", "-verbose", "2", "-output", str(self.executable), str(program)],
                        self.scratch, log, cpu_limit=3600)
        front = sum(phase_seconds(log.read_text(), name) for name in ("ssa2Parse", "ssa2Simplify"))
        return Cost(usage.wall_seconds - front, usage.cpu_seconds - front)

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
        print_row("Geometric mean", "", *(f" | {statistics.geometric_mean(column):.2f}"
                                          for column in zip(*rows)))

    def edits(self) -> None:
        print_head("At -O2, after a small edit: wall seconds (CPU seconds)",
                   "Program", "Edit", "Cold", "Warm", "Speed", "Functions reused", "Bytes")
        for program, kind in itertools.product(self.programs[:3], sml_edits.KINDS):
            source = self.sources[program]
            changed = source.suffix == ".sml" and sml_edits.edited(
                source, program, kind, self.options.work / "edits")
            if not changed:
                print_row(program.stem, kind, "no such edit")
                continue
            with self.daemon() as daemon:
                self.build(daemon, program)
                warm = self.build(daemon, changed)
                warm_bytes = self.executable.read_bytes()
                cold = self.build(daemon, changed, "--no-cache")
            is_same = warm_bytes == self.executable.read_bytes()
            self.is_sound &= is_same
            print_row(program.stem, kind, cold, warm, f"{cold.wall / warm.wall:.1f}", warm.reused,
                      "same" if is_same else "DIFFER")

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


PARTS = {"levels": Study.levels, "edits": Study.edits, "threads": Study.threads,
         "growth": Study.growth}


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
