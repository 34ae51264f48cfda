#!/usr/bin/python3
"""Compares Ingot with MLton on a folder of Standard ML programs. docs/sml.md gives the method.

Both back ends get the same SSA2. The exit status is 1 if a program does not build, or if one that
counts toward the mean gives other results than under MLton.
"""

import argparse
import dataclasses
import hashlib
import os
import pathlib
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence

from measure import Usage, measure, measure_tree
from mlton_report import Compile, Report, Speed, Timing

REPOSITORY = pathlib.Path(__file__).resolve().parent.parent
SOURCES = (".sml", ".mlb", ".ssa2")


class Failure(Exception):
    """A program could not be built or run."""


def call(command: Sequence[str | pathlib.Path], folder: pathlib.Path) -> None:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        raise Failure(f"{command[0]} failed: {(result.stdout + result.stderr).strip()}")


def is_current(made: pathlib.Path, source: pathlib.Path) -> bool:
    return made.exists() and made.stat().st_mtime >= source.stat().st_mtime


def arguments_of(source: pathlib.Path) -> list[str]:
    """A program NAME gets the words of NAME.args, if there is one."""
    path = source.with_suffix(".args")
    return shlex.split(path.read_text(encoding="utf-8-sig")) if path.exists() else []


@dataclasses.dataclass
class Workshop:
    """Builds and runs the programs of one folder, and reuses what MLton made of them before."""

    options: argparse.Namespace

    def folder(self, name: str) -> pathlib.Path:
        path: pathlib.Path = self.options.work / name
        path.mkdir(parents=True, exist_ok=True)
        return path

    def ssa2(self, source: pathlib.Path, kept_in: str = "ssa2") -> pathlib.Path:
        beside = source.with_suffix(".ssa2")
        if is_current(beside, source):
            return beside
        made = self.folder(kept_in) / beside.name
        if not is_current(made, source):
            call(["mlton", "-keep", "ssa2", "-stop-pass", "ssa2Simplify", source], made.parent)
        return made

    def mlton(self, ssa2: pathlib.Path) -> pathlib.Path:
        made: pathlib.Path = (self.options.mlton_executables or self.folder("mlton")) / ssa2.stem
        if not is_current(made, ssa2):
            call(["mlton", "-output", made, ssa2], self.options.work)
        return made

    def ingot_command(self, ssa2: pathlib.Path, made: pathlib.Path, flags: str = "") -> list[str]:
        return [str(self.options.ingot), "build", str(ssa2), "-o", str(made),
                *shlex.split(self.options.ingot_flags), *shlex.split(flags)]

    def ingot(self, ssa2: pathlib.Path, variant: int, flags: str) -> pathlib.Path:
        made = self.folder(f"ingot-{variant}") / ssa2.stem
        call(self.ingot_command(ssa2, made, flags), self.options.work)
        return made

    def train(self, source: pathlib.Path) -> pathlib.Path:
        """Gives the edge profile of a run of that program, in its own folder."""
        ssa2 = self.ssa2(source, "train-ssa2")
        made = self.folder("train") / ssa2.stem
        call(self.ingot_command(ssa2, made, "--profile edges"), self.options.work)
        profile = made.with_name(f"{made.name}.prof")
        command = ["env", f"INGOT_PROFILE={profile}", str(made), *arguments_of(source)]
        if status := self.run(command, source.parent, self.options.timeout)[0].status:
            raise Failure(f"the training run ended with status {status}")
        return profile

    def run(self, command: list[str], data: pathlib.Path, seconds: float) -> tuple[Usage, str]:
        """Runs in a fresh copy of the data, and gives a digest of all that the program left."""
        scratch: pathlib.Path = self.options.work / "run"
        shutil.rmtree(scratch, ignore_errors=True)
        shutil.copytree(data, scratch, ignore=self.not_data)
        usage = measure(command, scratch, scratch / ".output", seconds)
        digest = hashlib.sha256(str(usage.status).encode())
        for path in sorted(path for path in scratch.rglob("*") if path.is_file()):
            digest.update(bytes(path.relative_to(scratch)) + b"\0" + path.read_bytes())
        return usage, digest.hexdigest()

    def not_data(self, folder: str, names: list[str]) -> list[str]:
        is_top = pathlib.Path(folder) in (self.options.folder, self.options.train)
        return [name for name in names if (is_top and name.endswith(SOURCES))
                or pathlib.Path(folder, name) == self.options.work]


def compare_speed(shop: Workshop, source: pathlib.Path) -> Speed:
    ssa2 = shop.ssa2(source)
    mlton = str(shop.mlton(ssa2))
    variants: dict[str, str] = {"": "", **dict(shop.options.variant)}
    if shop.options.train:
        profile = shop.train(find_programs(shop.options.train)[source.stem])
        variants["With a profile"] = shlex.join(["--use-profile", str(profile)])
    ours = {("ingot", name): [str(shop.ingot(ssa2, index, flags))]
            for index, (name, flags) in enumerate(variants.items())}
    commands = {("mlton", "default"): [mlton], **ours}
    for heap in shop.options.heaps:
        commands["mlton", heap] = [mlton, "@MLton", "fixed-heap", heap, "--"]

    best: dict[tuple[str, str], Timing] = {}
    expected: tuple[int, str] | None = None
    same = True
    for _ in range(shop.options.runs):
        for key, command in list(commands.items()):
            is_fixed = key[0] == "mlton" and key[1] in shop.options.heaps
            # A heap that is too small ends the program, or makes it slow beyond interest.
            limit = 2 * best["mlton", "default"].seconds + 1 if is_fixed else shop.options.timeout
            usage, digest = shop.run(command + arguments_of(source), source.parent, limit)
            expected = expected or (usage.status, digest)
            if is_fixed and usage.status != expected[0]:
                del commands[key]
                continue
            if usage.status != expected[0] or usage.status > 128:
                raise Failure(f"{command[0]} ended with status {usage.status}")
            same = same and (key not in ours or digest == expected[1])
            if key not in best or usage.cpu_seconds < best[key].seconds:
                best[key] = Timing(usage.cpu_seconds, usage.peak_bytes)
    heap = min((key for key in best if key[0] == "mlton"), key=lambda key: best[key].seconds)[1]
    return Speed(source.stem, source.stem in shop.options.apart, same, best["ingot", ""],
                 best["mlton", "default"], best["mlton", heap], heap,
                 {name: best["ingot", name] for name in variants if name})


def phase_seconds(log: str, phase: str) -> float:
    """From the output of `mlton -verbose 2`: the phase's own time and its collector's."""
    match = re.search(rf"^ *{phase} finished in ([\d.]+) \+ ([\d.]+)", log, re.MULTILINE)
    if not match:
        raise Failure(f"mlton did not report the time of {phase}")
    return float(match[1]) + float(match[2])


def compare_compile(shop: Workshop, source: pathlib.Path) -> Compile:
    ssa2 = shop.ssa2(source)
    folder = shop.folder("compile")
    log = folder / "log"

    def build(command: list[str]) -> Usage:
        usage = measure_tree(command, folder, log)
        if usage.status != 0:
            raise Failure(f"{command[0]} failed: {log.read_text(errors='replace').strip()}")
        return usage

    ours, theirs = [], []
    for _ in range(shop.options.runs):
        ours.append(build(shop.ingot_command(ssa2, folder / "ingot", "--no-cache")))
        usage = build(["mlton", "-verbose", "2", "-output", "mlton", str(ssa2)])
        front = sum(phase_seconds(log.read_text(), name) for name in ("ssa2Parse", "ssa2Simplify"))
        theirs.append(Timing(usage.cpu_seconds - front, usage.peak_bytes))
    best = min(ours, key=lambda usage: usage.cpu_seconds)
    return Compile(source.stem, source.stem in shop.options.apart,
                   Timing(best.cpu_seconds, best.peak_bytes),
                   min(usage.wall_seconds for usage in ours),
                   min(theirs, key=lambda timing: timing.seconds))


def find_programs(folder: pathlib.Path) -> dict[str, pathlib.Path]:
    """By name: its .mlb file, or else its .sml file, or else its .ssa2 file."""
    return {path.stem: path for suffix in (".ssa2", ".sml", ".mlb")
            for path in folder.glob(f"*{suffix}")}


def parse_arguments() -> argparse.Namespace:
    def absolute(text: str) -> pathlib.Path:
        return pathlib.Path(text).resolve()

    def names(text: str) -> list[str]:
        return text.split(",")

    def variant(text: str) -> tuple[str, str]:
        name, flags = text.split("=", 1)
        return name, flags

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", type=absolute, default=REPOSITORY / "bench/sml",
        help="programs as .sml, .mlb or .ssa2 files, with any data they read (default: bench/sml)")
    add("--compile-time", action="store_true", help="compare the back ends, not the programs")
    add("--only", type=names, metavar="A,B", help="just these programs")
    add("--skip", type=names, default=[], metavar="A,B", help="not these programs")
    add("--apart", type=names, default=[], metavar="A,B", help="leave these out of the means")
    add("--runs", type=int, default=3, help="take the best of so many interleaved runs")
    add("--timeout", type=float, default=600, help="CPU seconds for one run")
    add("--ingot", type=absolute, default=REPOSITORY / "build/bin/ingot")
    add("--ingot-flags", default="", metavar="FLAGS", help="as in --ingot-flags='-O1 --cpu native'")
    add("--variant", type=variant, action="append", default=[], metavar="NAME=FLAGS",
        help="also measure Ingot with these further flags")
    add("--train", type=absolute, metavar="FOLDER",
        help="also measure Ingot with the profile of each program's namesake in this folder")
    add("--heaps", type=names, default=["16m", "64m"], metavar="A,B",
        help="the fixed heaps that tuned MLton tries")
    add("--work", type=absolute, help="where builds are kept (default: under build/bench)")
    add("--mlton-executables", type=absolute, metavar="FOLDER", help="where MLton's are kept")
    for kind in ("markdown", "json", "svg"):
        add(f"--{kind}", type=pathlib.Path, metavar="FILE", help=f"write the results as {kind}")
    options = parser.parse_args()

    options.programs = find_programs(options.folder)
    if unknown := set(options.only or ()) - set(options.programs):
        parser.error(f"no such program in {options.folder}: {', '.join(sorted(unknown))}")
    chosen = set(options.only or options.programs) - set(options.skip)
    if options.train and (untrained := chosen - set(find_programs(options.train))):
        parser.error(f"no such program in {options.train}: {', '.join(sorted(untrained))}")
    options.chosen = sorted(chosen, key=str.lower)
    if not options.programs or options.runs < 1:
        parser.error(f"nothing to measure in {options.folder}")
    key = hashlib.sha256(os.fsencode(options.folder)).hexdigest()[:8]
    options.work = options.work or REPOSITORY / f"build/bench/{options.folder.name}-{key}"
    options.work.mkdir(parents=True, exist_ok=True)
    return options


def main() -> int:
    options = parse_arguments()
    shop = Workshop(options)
    report = Report()
    for name in options.chosen:
        try:
            if options.compile_time:
                report.compiles.append(compare_compile(shop, options.programs[name]))
                print(report.compiles[-1].summary(), file=sys.stderr)
            else:
                report.speeds.append(compare_speed(shop, options.programs[name]))
                print(report.speeds[-1].summary(), file=sys.stderr)
        except Failure as failure:
            report.failures[name] = str(failure)
            print(f"{name}: {failure}", file=sys.stderr)
    print(report.markdown(), end="")
    for path, render in ((options.markdown, report.markdown), (options.json, report.json),
                         (options.svg, report.svg)):
        if path:
            path.write_text(render())
    return int(bool(report.failures) or any(not (row.same or row.apart) for row in report.speeds))


if __name__ == "__main__":
    sys.exit(main())
