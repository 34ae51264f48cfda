#!/usr/bin/python3
"""Measures what each pass is worth, by the run time of programs compiled with and without it.
docs/passes.md gives the method."""

import argparse
import hashlib
import json
import pathlib
import re
import statistics
import subprocess
import tempfile

from measure import race

REPOSITORY = pathlib.Path(__file__).resolve().parent.parent


def default_variants(ingot: pathlib.Path) -> dict[str, str]:
    """-O2, and -O2 without each of its optimizations in turn."""
    info = json.loads(subprocess.check_output([ingot, "info", "--json"]))
    [level] = (row["passes"] for row in info["pipelines"] if row["name"] == "O2")
    steps = re.findall(r"([\w-]+)(\([^)]*\))?", level)
    optional = {row["name"] for row in info["passes"]
                if row["gives"] == "same" and row["takes"] != "rooted"} - {"build-ssa"}
    variants = {"-O2": f"--passes={level}"}
    for left_out in dict.fromkeys(name for name, _ in steps if name in optional):
        variants[f"no {left_out}"] = "--passes=" + ",".join(
            name + options for name, options in steps if name != left_out)
    return variants


def times(ingot: pathlib.Path, program: pathlib.Path, variants: dict[str, str], runs: int,
          folder: pathlib.Path) -> list[float]:
    """Variants that give the same executable share one time."""
    digests, executables = [], {}
    for index, flags in enumerate(variants.values()):
        executable = folder / f"variant-{index}"
        subprocess.run([ingot, "build", program, *flags.split(), "-o", executable], check=True)
        digests.append(hashlib.sha256(executable.read_bytes()).digest())
        executables[digests[-1]] = executable
    races = [race(list(executables.values()), program.parent) for _ in range(runs)]
    means = dict(zip(executables, map(statistics.fmean, zip(*races))))
    return [means[digest] for digest in digests]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="+", type=pathlib.Path, help="each runs in its folder")
    parser.add_argument("--ingot", type=pathlib.Path, default=REPOSITORY / "build/bin/ingot")
    parser.add_argument("--variant", action="append", default=[], metavar="NAME:FLAGS",
                        help="compare these flags of `ingot build` instead, each with the first")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    variants = (dict(variant.split(":", 1) for variant in options.variant)
                or default_variants(options.ingot))

    print("CPU seconds of the first variant, and the others' time over it\n")
    print("| Program | " + " | ".join(variants) + " |\n" + "|---" * (len(variants) + 1) + "|")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for program in options.programs:
            first, *others = times(options.ingot, program, variants, options.runs,
                                   pathlib.Path(folder))
            rows.append([seconds / first for seconds in others])
            print(f"| {program.stem} | {first:.2f} | "
                  + " | ".join(f"{ratio:.2f}" for ratio in rows[-1]) + " |", flush=True)
    print("| geometric mean | | " + " | ".join(
        f"{statistics.geometric_mean(column):.3f}" for column in zip(*rows)) + " |")


if __name__ == "__main__":
    main()
