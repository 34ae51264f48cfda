#!/usr/bin/python3
"""What profiling costs, beside MLton's same modes, and whether the counts equal mlprof's."""

import argparse
import json
import pathlib
import re
import subprocess
import tempfile

from measure import measure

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
        if function["self"] > 0:
            key = (function["name"], function["line"])
            ours[key] = ours.get(key, 0) + function["self"]
    table = output_of("mlprof", "-raw", "true", "-show-line", "true", "mlton-count", "mlmon.out",
                      folder=folder)
    for name, line, count in re.findall(r"(?m)^(\S+) .*: (\d+) +\S+% +\(([1-9][\d,]*)\)", table):
        key = (name, int(line))
        theirs[key] = theirs.get(key, 0) + int(count.replace(",", ""))
    keys = ours.keys() | theirs.keys()
    return f"{sum(ours.get(key) == theirs.get(key) for key in keys)} of {len(keys)} counts equal"


def study(ingot: pathlib.Path, source: pathlib.Path, folder: pathlib.Path, runs: int) -> None:
    best: dict[str, float] = {}
    for mode in ("off", *MODES):
        flags = [] if mode == "off" else [mode]
        output_of(ingot, "build", source, "-o", f"ingot-{mode}",
                  *[f"--profile={flag}" for flag in flags], folder=folder)
        output_of("mlton", "-output", f"mlton-{mode}", "-profile", *(flags or ["no"]), source,
                  folder=folder)
        best[f"ingot-{mode}"] = best[f"mlton-{mode}"] = float("inf")
    for _ in range(runs):
        for name in best:
            usage = measure([f"./{name}"], folder, folder / "output", cpu_limit=600)
            if usage.status != 0:
                raise SystemExit(f"{source.name}: {name} ended with status {usage.status}")
            best[name] = min(best[name], usage.cpu_seconds)
    cells = [f"{mode} {best[f'ingot-{mode}'] / best['ingot-off']:.2f} "
             f"(MLton {best[f'mlton-{mode}'] / best['mlton-off']:.2f})" for mode in MODES]
    print(f"{source.stem}: {', '.join(cells)}; {compare_counts(ingot, folder)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", type=pathlib.Path,
                        default=sorted((HERE / "sml").glob("*.sml")))
    parser.add_argument("--ingot", type=pathlib.Path, default=HERE.parent / "build/bin/ingot")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    print("CPU time with each mode, over that without")
    for source in arguments.programs:
        with tempfile.TemporaryDirectory() as folder:
            study(arguments.ingot.resolve(), source.resolve(), pathlib.Path(folder), arguments.runs)


if __name__ == "__main__":
    main()
