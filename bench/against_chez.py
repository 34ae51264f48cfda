#!/usr/bin/python3 -B
"""Compares the CPU time of Scheme programs compiled by schemec with Chez Scheme's.

Each NAME.scm of the folder is a whole program, and reads NAME.input if there is one. Both are
compiled ahead, and run in turns in the folder. The time of an empty program is taken off each.
"""

import argparse
import pathlib
import re
import statistics
import subprocess
import sys
import tempfile

from measure import children_seconds

HERE = pathlib.Path(__file__).resolve().parent
REPOSITORY = HERE.parent
SCHEMEC = REPOSITORY / "examples/scheme/schemec"


class Failure(Exception):
    """A program did not compile, or did not run."""


def run(command: list[str], folder: pathlib.Path, given: bytes = b"") -> tuple[float, str]:
    start = children_seconds()
    result = subprocess.run(command, cwd=folder, input=given, capture_output=True)
    if result.returncode != 0:
        message = result.stderr.decode(errors="replace").partition("\n")[0]
        raise Failure(f"{pathlib.Path(command[0]).name} exited {result.returncode}: {message}")
    return children_seconds() - start, result.stdout.decode(errors="replace")


def compare(program: pathlib.Path, scratch: pathlib.Path,
            arguments: argparse.Namespace) -> list[float]:
    """The least time of Ingot's executable, and of Chez's."""
    ours, theirs = str(scratch / "ingot"), str(scratch / "chez.so")
    run([str(SCHEMEC), str(program), "-o", ours], scratch)
    run(["chezscheme", "--script", str(HERE / "chez_compile.ss"), str(program), theirs], scratch)
    input_path = program.with_suffix(".input")
    given = input_path.read_bytes() if input_path.exists() else b""
    times: list[list[float]] = [[], []]
    outputs = set()
    for _ in range(arguments.runs):
        for command, own in zip([[ours], ["chezscheme", "--program", theirs]], times):
            seconds, output = run(command, program.parent, given)
            own.append(seconds)
            outputs.add(tuple(line for line in output.splitlines()
                              if not re.search(arguments.ignore_lines, line)))
    if len(outputs) > 1:
        raise Failure("the outputs differ")
    return [min(own) for own in times]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=pathlib.Path, nargs="?", default=HERE / "scheme")
    parser.add_argument("--only", metavar="NAME,...", help="run only these programs")
    parser.add_argument("--runs", type=int, default=3, help="of each program (default 3)")
    parser.add_argument("--ignore-lines", metavar="REGEX", default="(?!)",
                        help="lines of the output that may differ, such as timings")
    arguments = parser.parse_args()
    programs = [path for path in sorted(arguments.folder.resolve().glob("*.scm"))
                if not arguments.only or path.stem in arguments.only.split(",")]
    if not programs or arguments.runs < 1:
        parser.error("there is nothing to run")
    subprocess.run([REPOSITORY / "scripts/install-packages", "chez"], check=True)
    ratios = []
    with tempfile.TemporaryDirectory() as name:
        scratch = pathlib.Path(name)
        (empty := scratch / "empty.scm").write_text("#t\n")
        start_up = compare(empty, scratch, arguments)
        print("| Program | Ingot, s | Chez, s | Speed |\n|---|---|---|---|")
        for program in programs:
            try:
                ours, theirs = (max(seconds - fixed, 0.001) for seconds, fixed in
                                zip(compare(program, scratch, arguments), start_up))
            except Failure as failure:
                print(f"| {program.stem} | | | {failure} |", flush=True)
                continue
            ratios.append(theirs / ours)
            print(f"| {program.stem} | {ours:.2f} | {theirs:.2f} | {ratios[-1]:.2f} |", flush=True)
    if ratios:
        print(f"| Geometric mean of {len(ratios)} | | | {statistics.geometric_mean(ratios):.2f} |")
    return 0 if len(ratios) == len(programs) else 1


if __name__ == "__main__":
    sys.exit(main())
