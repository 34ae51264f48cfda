#!/usr/bin/python3
"""What profiling costs, beside MLton's same modes, and whether the counts equal mlprof's."""

import argparse
import itertools
import json
import pathlib
import re
import statistics
import subprocess
import tempfile
from collections.abc import Sequence

from measure import race

HERE = pathlib.Path(__file__).resolve().parent
MODES = ("time", "count", "alloc")


def output_of(*command: object, folder: pathlib.Path) -> str:
    return subprocess.run([str(word) for word in command], cwd=folder, check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def compare_counts(ingot: pathlib.Path, folder: pathlib.Path) -> str:
    """Sums by name and line, as mlprof does, for the functions that ran."""
    ours: dict[tuple[str, int], int] = {}
    theirs: dict[tuple[str, int], int] = {}
    for program in ("./ingot-count", "./mlton-count"):
        output_of(program, folder=folder)
    report = json.loads(output_of(ingot, "prof", "--json", "ingot-count", folder=folder))
    for function in report["functions"]:
        if function["self"] > 0 and function["file"]:
            key = (function["name"], function["line"])
            ours[key] = ours.get(key, 0) + function["self"]
    table = output_of("mlprof", "-raw", "true", "-show-line", "true", "mlton-count", "mlmon.out",
                      folder=folder)
    for name, line, count in re.findall(r"(?m)^(\S+) .*: (\d+) +\S+% +\(([1-9][\d,]*)\)", table):
        key = (name, int(line))
        theirs[key] = theirs.get(key, 0) + int(count.replace(",", ""))
    keys = ours.keys() | theirs.keys()
    others = [f"{key[0]} {ours.get(key, 0)}, not {theirs.get(key, 0)}"
              for key in sorted(keys) if ours.get(key) != theirs.get(key)]
    return "; ".join([f"{len(keys) - len(others)} of {len(keys)}", *others])


def slowdowns(ingot: pathlib.Path, source: pathlib.Path, folder: pathlib.Path,
              runs: int) -> list[float]:
    """For each mode, Ingot's and then MLton's."""
    for mode in ("off", *MODES):
        flags = [] if mode == "off" else [mode]
        output_of(ingot, "build", source, "-o", f"ingot-{mode}",
                  *[f"--profile={flag}" for flag in flags], folder=folder)
        output_of("mlton", "-output", f"mlton-{mode}", "-profile", *(flags or ["no"]), source,
                  folder=folder)
    ratios = []
    for mode, compiler in itertools.product(MODES, ("ingot", "mlton")):
        pair = [folder / f"{compiler}-{mode}", folder / f"{compiler}-off"]
        profiled, plain = map(sum, zip(*(race(pair, folder) for _ in range(runs))))
        ratios.append(profiled / plain)
    return ratios


def cells(ratios: Sequence[float]) -> str:
    pairs = zip(ratios[::2], ratios[1::2])
    return " | ".join(f"{ours:.2f} ({theirs:.2f})" for ours, theirs in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", type=pathlib.Path,
                        default=sorted((HERE / "sml").glob("*.sml")))
    parser.add_argument("--ingot", type=pathlib.Path, default=HERE.parent / "build/bin/ingot")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    print("CPU time with each mode over that without, and MLton's in parentheses\n")
    print(f"| Program | {' | '.join(MODES)} | Counts equal to mlprof's |\n" + "|---" * 5 + "|")
    ingot, rows = arguments.ingot.resolve(), []
    for source in arguments.programs:
        with tempfile.TemporaryDirectory() as name:
            folder = pathlib.Path(name)
            rows.append(slowdowns(ingot, source.resolve(), folder, arguments.runs))
            print(f"| {source.stem} | {cells(rows[-1])} | {compare_counts(ingot, folder)} |",
                  flush=True)
    print(f"| Geometric mean | {cells([*map(statistics.geometric_mean, zip(*rows))])} | |")


if __name__ == "__main__":
    main()
